import { ensure, mapValues, SetMap } from "../core/base/collections.ts";
import { DAY, MINUTE, SECOND } from "../core/base/duration.ts";
import { type Amounts, meanAmount, sumAmounts } from "../core/model/amounts.ts";
import type { NodeSpec } from "../core/model/specs.ts";
import { allInUnits, inUnits } from "../core/model/units.ts";
import type { PlannedBooking, Usage } from "../engine/ports/capacity.ts";
import { MOST } from "../hub/limits.ts";
import type { WrittenReport } from "../hub/selection/report.ts";

/** The rest of a state is left for the operator's own keys. */
const MOST_BYTES = 0.9 * MOST.stateBytes;
/** A label with more values, such as the host name, would keep alike nodes from sharing an entry. */
const MOST_LABEL_VALUES = 256;
const MOST_WAITING = 1000;
/** A plan that is too large is rounded to each of these in turn, which lets a node's bookings merge. */
const GRAINS_MS = [SECOND, 15 * MINUTE, DAY];
/** Those who wait for any other reason take no room from a newcomer. */
const IN_LINE = new Set([
  "InLine",
  "Resources",
  "Reserved",
  "PlacementRules",
  "WaitingForPool",
  "Preempting",
]);

export type Booked = Pick<PlannedBooking, "requests" | "start" | "end">;

export interface BookedNode {
  readonly spec: NodeSpec;
  readonly flavor?: string;
  readonly bookings: readonly Booked[];
}

export interface QueuedGroup {
  readonly size: number;
  /** Summed over the gang. */
  readonly requests: Amounts;
  readonly timeLimitMs: number | undefined;
  readonly reason: string | undefined;
  /** Its room is in the plan. */
  readonly reserved: boolean;
}

/** What a scheduler knows at one time. */
export interface Snapshot {
  readonly at: number;
  /** With the pools. */
  readonly nodes: readonly BookedNode[];
  readonly queued: readonly QueuedGroup[];
  /** By resource. If the scheduler does not say, whatever is booked now counts as used, and the rest as free. */
  readonly usage?: Readonly<Record<string, Usage>>;
  /** By name, the DeviceClasses that count as an extended resource. */
  readonly classes?: Readonly<Record<string, string>>;
}

/** The `berth` key of a state, in as much detail as fits. It names no job and no namespace. */
export function describeCluster({ at, nodes: all, queued, usage, classes }: Snapshot): WrittenReport {
  const usable = all.filter(({ spec }) => !spec.cordoned && !spec.down && !spec.excluded);
  const nodes = usable.filter(({ spec }) => !spec.pool);
  const omittedLabels = labelsToOmit(nodes);
  const sets = new Map<string, { kind: ReturnType<typeof kindOf>; members: BookedNode[] }>();
  for (const node of nodes) {
    const kind = kindOf(node, omittedLabels);
    ensure(sets, JSON.stringify(kind), () => ({ kind, members: [] })).members.push(node);
  }
  const capacity = capacityOf(usage ?? usageOf(nodes, at));
  const waiting = queued.filter(({ reserved, reason = "" }) => !reserved && IN_LINE.has(reason));

  const describe = (grainMs: number | undefined): WrittenReport => {
    const bookingsOf = (some: readonly BookedNode[]) =>
      grainMs === undefined
        ? undefined
        : some.flatMap(({ bookings }, node) => merged(bookings, at, grainMs).map((it) => ({ node, ...it })));
    return {
      capacity,
      classes,
      omittedLabels,
      nodes: Array.from(sets.values(), ({ kind, members }) => ({
        count: members.length,
        ...kind,
        bookings: bookingsOf(members),
      })),
      pools: usable.flatMap((pool) =>
        pool.spec.pool ? { ...poolOf(pool.spec, pool.spec.pool.type), bookings: bookingsOf([pool]) } : [],
      ),
      waiting: waiting.slice(0, MOST_WAITING).map(waitingOf),
    };
  };
  for (const grainMs of [...GRAINS_MS, undefined]) {
    const report = describe(grainMs);
    if (JSON.stringify(report).length <= MOST_BYTES) return report;
  }
  return { capacity };
}

function labelsToOmit(nodes: readonly BookedNode[]): string[] {
  const values = new SetMap<string, string>();
  for (const { spec } of nodes)
    for (const [key, value] of Object.entries(spec.labels)) values.add(key, value);
  return [...values.keys()].filter((key) => values.get(key).size > MOST_LABEL_VALUES);
}

function kindOf({ spec: { capacity, labels, taints }, flavor }: BookedNode, omitted: readonly string[]) {
  const kept = Object.entries(labels).filter(([key]) => !omitted.includes(key));
  return { capacity: figuresOf(capacity), labels: Object.fromEntries(kept), flavor, taints: [...taints] };
}

function poolOf({ name, capacity, labels }: NodeSpec, type: string) {
  return {
    name: name.replace(/^pool\//, ""),
    type,
    total: capacity[`berth.dev/${type}`],
    attributes: labels,
  };
}

/** Rounded outwards, so a coarse plan errs on the late side. */
function merged(bookings: readonly Booked[], at: number, grainMs: number) {
  const seconds = (time: number, round: (n: number) => number): number =>
    (round((time - at) / grainMs) * grainMs) / SECOND;
  const spans = new Map<string, { parts: Amounts[]; start?: number; end?: number }>();
  for (const booking of bookings) {
    const start = booking.start - at >= grainMs ? seconds(booking.start, Math.floor) : undefined;
    const end = booking.end === Infinity ? undefined : Math.max(1, seconds(booking.end, Math.ceil));
    ensure(spans, `${start} ${end}`, () => ({ parts: [], start, end })).parts.push(booking.requests);
  }
  return Array.from(spans.values(), ({ parts, ...span }) => ({
    requests: figuresOf(sumAmounts(parts)),
    ...span,
  }));
}

type Figures = Readonly<Record<string, Pick<Usage, "total" | "free">>>;

function usageOf(nodes: readonly BookedNode[], at: number): Figures {
  const present = nodes.flatMap(({ bookings }) => bookings.filter(({ start }) => start <= at));
  const used = sumAmounts(present.map(({ requests }) => requests));
  const totals = Object.entries(sumAmounts(nodes.map(({ spec }) => spec.capacity)));
  return Object.fromEntries(
    totals.map(([name, total]) => [name, { total, free: Math.max(0, total - (used[name] ?? 0)) }]),
  );
}

function capacityOf(usage: Figures): WrittenReport["capacity"] {
  const offered = Object.entries(usage).filter(([, { total }]) => total > 0);
  return Object.fromEntries(
    offered.map(([name, parts]) => [name, mapValues(parts, (amount) => inUnits(name, amount))]),
  );
}

/** Its pods are taken to be alike. */
function waitingOf({ size, requests, timeLimitMs }: QueuedGroup) {
  const ofNodes = Object.entries(requests).filter(
    ([name]) => name !== "pods" && !name.startsWith("berth.dev/"),
  );
  const each = Object.fromEntries(ofNodes.map(([name, total]) => [name, meanAmount(name, total, size)]));
  return { pods: size, requests: figuresOf(each), seconds: timeLimitMs ? timeLimitMs / SECOND : undefined };
}

/** In cores, bytes or units, which expressions can do sums with. */
function figuresOf(amounts: Amounts): Record<string, number> {
  const stated = Object.entries(amounts).filter(([, amount]) => amount > 0);
  return allInUnits(Object.fromEntries(stated));
}
