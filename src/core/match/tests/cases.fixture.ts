import { nodeOf, roleOf } from "../../../sim/job.ts";
import { selectorFor } from "../../model/labels.ts";
import { Anchors } from "../../slices/anchors.ts";
import { makeOwner } from "../../timeline/booking.ts";
import { Timeline } from "../../timeline/timeline.ts";
import { Demand } from "../demand.ts";
import { Matcher } from "../matcher.ts";
import { NODE_POLICIES } from "../node-policy.ts";
import type { Case, Member, Seat } from "./brute-force.fixture.ts";

const named = (names) => [[{ labels: [{ key: "name", operator: "In", values: names }] }]];
const termOf = ({ app, key }) => ({ namespaces: "all", selector: selectorFor({ app }), topologyKey: key });

function podOf(member: Member, uid: string, slices) {
  const { app, cpu, memory, only, port, near, apart, spread, disk, sole, volumes, index } = member;
  const podRules = (port || near || apart || spread) && {
    attract: near ? [termOf(near)] : [],
    repel: apart ? [{ ...termOf(apart), weight: "required" }] : [],
    spread: spread ? [{ ...termOf(spread), required: true, maxSkew: spread.maxSkew, minDomains: 1 }] : [],
    locks: port ? [{ name: "TCP/80" }] : [],
  };
  const offers = volumes?.map((name) => ({ name, reach: named([name.split("/")[0]]) }));
  return {
    uid,
    namespace: "default",
    name: uid,
    labels: { app, uid },
    rank: index === undefined ? undefined : { sequence: "main", index, slices },
    role: roleOf(
      { cpu, memory },
      { nodeRules: { required: only && named(only) }, podRules: podRules || undefined },
    ),
    volumes: (disk || sole || volumes) && {
      attachments: disk ? [{ driver: "disks", id: disk }] : [],
      oneNode: disk ? [{ key: disk, attached: true }] : [],
      exclusive: sole ? [sole] : [],
      open: offers ? [{ key: uid, volumes: offers, provision: undefined, shareable: false }] : [],
    },
  };
}

/** Puts a case to the matcher. */
export function match(
  { machines, residents = [], members, oneZone, slices = [], preferred }: Case,
  policy = "pack",
  levels = [],
) {
  const timeline = new Timeline({ levels, scope: [] });
  for (const { name, zone, rack, cpu, memory, attachLimit } of machines) {
    const spec = nodeOf(name, { cpu, memory }, { name, ...(zone && { zone }), ...(rack && { rack }) });
    timeline.setNode(name, { ...spec, attachLimits: attachLimit ? { disks: attachLimit } : undefined });
  }
  const demandOf = (pods, topology = {}, anchors = undefined) => {
    const owner = makeOwner({ priority: 0, sequence: 0, evictable: false, preemptible: false });
    return new Demand({
      owner,
      pods,
      durationMs: 1,
      assumed: false,
      unlimited: false,
      topology,
      anchors,
      preempts: false,
    });
  };
  for (const [i, [member, { name }]] of residents.entries()) {
    const pod = podOf(member, `resident-${i}`, slices);
    timeline.book(demandOf([pod]).booking("allocation", { pod, node: timeline.graph.node(name) }, 0));
  }
  const pods = members.map((member, i) => podOf(member, `${i}`, slices));
  const anchors = new Anchors(timeline.graph.nodes.flatMap(({ bookings }) => [...bookings]));
  const demand = demandOf(pods, { required: oneZone ? "zone" : undefined, preferred }, anchors);
  const matcher = new Matcher(timeline, NODE_POLICIES[policy]);
  const answer = matcher.now(demand, 0, 0);
  const byName = new Map(machines.map((machine) => [machine.name, machine]));
  const seats: Seat[] = answer.placement?.map(({ pod, node }) => [members[pod.uid], byName.get(node.name)]);
  return { ...answer, seats, matcher, demand, timeline };
}
