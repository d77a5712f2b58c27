import type { OutsideReply } from "../effects/outside-request.ts";
import type { Group } from "../group/group.ts";
import { awaitsBinding, isPlaced } from "../group/member.ts";
import type { Lease } from "../pools/leases.ts";
import { serves } from "../pools/leases.ts";
import type { RequeueReason } from "../ports/records.ts";
import type { State, Uses } from "../state/state.ts";
import { returnToStandby } from "./consumers-start.ts";
import { refuse } from "./placement.ts";
import { auditLeases } from "./recover-leases.ts";
import { repair } from "./repair.ts";
import { failStart } from "./stop.ts";

/** Takes in what a provider or the prologue has answered. */
export function applyReply(state: State, reply: OutsideReply): void {
  if (reply.type === "poll") onAvailability(state, reply);
  else if (reply.type === "list") auditLeases(state, reply);
  else if (reply.type === "prologue") onPrologue(state, reply);
  else {
    const lease = state.leases.get(reply.id);
    if (!lease) return;
    lease.busy = false;
    if (reply.type === "lease") onLease(state, lease, reply);
    else state.leases.released(lease, reply.reply, state.now);
  }
}

function onAvailability(state: State, poll: OutsideReply<"poll">): void {
  const { pools, leases, groups, now } = state;
  pools.polled(poll, now);
  for (const id of ("lost" in poll.reply && poll.reply.lost) || []) {
    const terms = leases.get(id)?.terms;
    const group = terms?.state === "held" && terms.pool === poll.pool ? groups.of(terms) : undefined;
    if (!group) continue;
    const cause = { reason: "LeaseLost", message: `Its lease on pool ${poll.pool} was lost.` } as const;
    const tasks = terms?.users && group.where(isPlaced).filter((member) => serves(terms, member));
    if (tasks) repair(state, group, tasks, cause);
    else failStart(state, group, cause);
  }
}

function onLease(state: State, lease: Lease, { pool, reply }: OutsideReply<"lease">): void {
  const { leases, pools, groups, agenda, now } = state;
  // Figures that were fetched meanwhile may or may not count it.
  pools.outdate(lease.pool);
  const group = groups.of(lease.terms);
  if (lease.terms.state !== "intended" || !group) return;
  agenda.add(group);
  if (!("failure" in reply)) {
    leases.granted(lease, reply.attributes, now);
    return;
  }
  avoidPool(state, group, lease);
  if (group.phase.name === "running") leases.end(lease, [], now);
  turnBack(state, group, "LeaseRefused", `pool ${pool} gave no lease: ${reply.failure}`);
}

/** Next time another pool of the type is tried first, until all have had their turn. */
function avoidPool({ pools }: Uses<"pools">, group: Group, { pool }: Lease): void {
  const avoided = new Set(group.facts.avoided).add(pool.nodeName);
  const others = pools.ofType(pool.spec.type).filter((other) => other !== pool);
  if (others.every(({ nodeName }) => avoided.has(nodeName)))
    for (const { nodeName } of others) avoided.delete(nodeName);
  group.update({ avoided: [...avoided] });
}

function onPrologue(state: State, { groupId, proposal, reply }: OutsideReply<"prologue">): void {
  const { groups, nodes, agenda, now } = state;
  for (const { node, forMs } of reply?.exclude ?? []) nodes.exclude(node, now + forMs, now);
  const group = groups.byId.get(groupId);
  if (!group?.attempt || group.facts.attempt !== proposal.attempt) return;
  group.attempt.prologuePending = false;
  agenda.add(group);

  const proposed = new Map(proposal.pods.map(({ name, node }) => [name, node]));
  const members = group
    .where(awaitsBinding)
    .filter(({ pod, placement }) => proposed.get(pod.name) === placement.node);
  if (!reply) {
    for (const { placement } of members) placement.approved = true;
    return;
  }
  const objection = `the prologue objected: ${reply.failure}`;
  const named = members.filter(({ placement }) => reply.exclude.some(({ node }) => node === placement.node));
  if (named.length === 0 || group.phase.name === "running")
    turnBack(state, group, "PrologueObjected", objection);
  else repair(state, group, named, { reason: "PrologueObjected", message: `Its start failed: ${objection}` });
}

/** A gang that is starting goes back to the queue. One that runs goes on, and only its new pods wait. */
function turnBack(state: State, group: Group, reason: RequeueReason, why: string): void {
  const cause = { reason, message: `Its start failed: ${why}` };
  if (returnToStandby(state, group, cause)) return;
  if (group.phase.name === "starting") failStart(state, group, cause);
  else
    for (const member of group.where(awaitsBinding))
      if (member.effect?.type !== "bind") refuse(state, group, member, why);
}
