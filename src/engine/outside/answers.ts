import type { Group } from "../group.ts";
import type { Setback } from "../ports/view.ts";
import { failStart, refuse, relocate } from "../setbacks.ts";
import type { State } from "../state.ts";
import type { Answer } from "./errands.ts";
import type { Lease } from "./leases.ts";

/** Takes in what came of an errand. */
export function applyAnswer(state: State, answer: Answer): void {
  switch (answer.type) {
    case "poll":
      hearPoll(state, answer);
      break;
    case "lease":
      hearLease(state, answer);
      break;
    case "release":
      state.leases.hearRelease(answer, state.now);
      break;
    case "prologue":
      hearPrologue(state, answer);
      break;
  }
}

function hearPoll(state: State, answer: Answer<"poll">): void {
  state.pools.hear(answer, state.now);
  for (const id of ("lost" in answer.reply && answer.reply.lost) || []) {
    const lease = state.leases.get(id);
    if (lease?.state !== "held" || lease.pool.spec.name !== answer.pool) continue;
    failStart(state, lease.group!, "LeaseLost", `Its lease on pool ${answer.pool} was lost.`);
  }
}

function hearLease(state: State, { id, pool, reply }: Answer<"lease">): void {
  const { leases, pools, agenda, now } = state;
  const lease = leases.get(id)!;
  lease.busy = false;
  // Figures that were fetched meanwhile may or may not count it.
  pools.outdate(lease.pool);
  if (lease.state !== "intended") return;
  const group = lease.group!;
  agenda.add(group);
  if (!("failure" in reply)) {
    leases.granted(lease, reply.attributes, now);
    return;
  }
  shun(state, group, lease);
  const cause = `pool ${pool} gave no lease: ${reply.failure}`;
  if (group.state === "running") leases.end(lease, [], now);
  turnBack(state, group, "LeaseRefused", cause);
}

/** Next time another pool of the type is tried first, until all have had their turn. */
function shun({ pools }: State, group: Group, { pool }: Lease): void {
  const others = pools.ofType(pool.spec.type).filter((other) => other !== pool);
  if (others.every(({ nodeName }) => group.avoided.has(nodeName))) {
    for (const { nodeName } of others) group.avoided.delete(nodeName);
  }
  group.avoided.add(pool.nodeName);
}

function hearPrologue(state: State, { groupId, proposal, reply }: Answer<"prologue">): void {
  const { groups, nodes, agenda, now } = state;
  for (const { node, forMs } of reply?.exclude ?? []) nodes.exclude(node, now + forMs);
  const group = groups.byId.get(groupId);
  if (!group) return;
  group.vetting = false;
  agenda.add(group);
  if (group.attempt !== proposal.attempt || group.outcome !== undefined) return;

  const proposed = new Map(proposal.pods.map(({ name, node }) => [name, node]));
  const members = group.where(({ unbound, pod, node }) => unbound && proposed.get(pod.name) === node);
  if (!reply) {
    for (const member of members) member.vetted = true;
    return;
  }
  const cause = `the prologue objected: ${reply.failure}`;
  const named = members.filter(({ node }) => reply.exclude.some((entry) => entry.node === node));
  if (named.length === 0 || group.state === "running") turnBack(state, group, "PrologueObjected", cause);
  else relocate(state, group, named, "PrologueObjected", `Its start failed: ${cause}`);
}

/** A gang that is starting goes back to the queue. One that runs goes on, and only its new pods wait. */
function turnBack(state: State, group: Group, setback: Setback, cause: string): void {
  if (group.state === "starting") failStart(state, group, setback, `Its start failed: ${cause}`);
  else
    for (const member of group.where(({ unbound, effect }) => unbound && effect?.type !== "bind"))
      refuse(state, member, cause);
}
