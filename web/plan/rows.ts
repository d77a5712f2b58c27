import type { Plan } from "../../src/api/capacity-schemas.ts";
import { byInterest, isGpu } from "../ui/resources.ts";
import { type Strip, stack } from "./stack.ts";

export type PlanNode = Plan["nodes"][number];
type Booking = PlanNode["bookings"][number];

/** `foreign` is an allocation of another scheduler, of a claim that no pod uses, or of a namespace that the viewer may not list. */
export const LOOKS = ["foreign", "allocation", "hold", "standby", "reservation", "maintenance"] as const;
export type Look = (typeof LOOKS)[number];

export interface Bar {
  readonly look: Look;
  readonly owner: Plan["owners"][number] | undefined;
  /** The id of the group that owns it. */
  readonly run?: string | null;
  readonly pods: number;
  readonly amounts: Plan["amounts"][number];
  /** In seconds after the plan was made. The end is infinite if it is permanent. */
  readonly start: number;
  readonly end: number;
  readonly assumed: boolean;
  readonly strips: readonly Strip[];
}

export interface Row {
  readonly node: PlanNode;
  /** What a bar's height measures. */
  readonly resource: string;
  readonly capacity: number;
  /** All that the node has. */
  readonly amounts: Plan["amounts"][number];
  /** In order of start. */
  readonly bars: readonly Bar[];
}

/** Bookings that have none of the row's resource share this much of its height, under the others. */
const LANE = 0.2;

const NAMES = new Intl.Collator("en", { numeric: true });

export function isPool({ name }: PlanNode): boolean {
  return name.startsWith("pool/");
}

export function isMaintenance({ look }: Pick<Bar, "look">): boolean {
  return look === "maintenance";
}

/** A pool is not ready whenever it lacks fresh figures, which need not be a fault. */
export function stateOf(node: PlanNode): string {
  return isPool(node) && node.state !== "ready" ? "unknown" : node.state;
}

export function lookOf({ owners }: Plan, [kind, owner]: Booking): Look {
  return kind === "allocation" && (owner === null || owners[owner]![2] !== "group") ? "foreign" : kind;
}

/** Those that some node has. Of several kinds of GPU, the one that most nodes have comes first. */
export function resourcesOf({ nodes, amounts }: Plan): string[] {
  const machines = nodes.filter((node) => !isPool(node));
  const sizes = new Set(machines.map(({ capacity }) => capacity));
  const all = byInterest(new Set([...sizes].flatMap((index) => offered(amounts[index]!))));
  const spread = (name: string): number =>
    isGpu(name) ? machines.filter(({ capacity }) => amounts[capacity]![name]).length : 0;
  return all.sort((a, b) => spread(b) - spread(a));
}

/** The nodes whose name, or a booking's owner, has the text. Pools come last. */
export function findNodes({ nodes, owners }: Plan, text: string): PlanNode[] {
  const named = owners.map(([namespace, name]) => `${namespace}/${name}`.toLowerCase().includes(text));
  return nodes
    .filter(
      ({ name, bookings }) => name.includes(text) || bookings.some(([, it]) => it !== null && named[it]),
    )
    .sort((a, b) => Number(isPool(a)) - Number(isPool(b)) || NAMES.compare(a.name, b.name));
}

/** A node that lacks the wanted resource is measured by its own foremost. */
export function layOut(plan: Plan, node: PlanNode, wanted: string): Row {
  const has = plan.amounts[node.capacity]!;
  const resource = has[wanted] ? wanted : (byInterest(offered(has))[0] ?? wanted);
  const capacity = has[resource] ?? 0;
  const blocks = node.bookings
    .map((booking) => {
      const [, owner, pods, index, start, end, assumed] = booking;
      const amounts = plan.amounts[index]!;
      return {
        look: lookOf(plan, booking),
        owner: owner === null ? undefined : plan.owners[owner],
        run: owner === null ? null : plan.runs[owner],
        pods,
        amounts,
        start,
        // One that has overrun is still there.
        end: Math.max(end ?? Infinity, start, 0),
        assumed,
        share: capacity && (amounts[resource] ?? 0) / capacity,
      };
    })
    .sort((a, b) => a.start - b.start);

  const work = blocks.filter((block) => !isMaintenance(block));
  const main = work.filter(({ share }) => share > 0);
  const rest = work.filter(({ share }) => share === 0);
  const split = rest.length > 0 ? 1 - LANE : 1;
  const bars = [
    ...within(main, 0, split),
    ...within(
      rest.map((block) => ({ ...block, share: 1 / rest.length })),
      split,
      1,
    ),
    ...blocks.filter(isMaintenance).map((block): Bar => ({ ...block, strips: [[0, 1]] })),
  ];
  return { node, resource, capacity, amounts: has, bars: bars.sort((a, b) => a.start - b.start) };
}

function within(blocks: (Omit<Bar, "strips"> & { share: number })[], top: number, bottom: number): Bar[] {
  const at = (part: number): number => top + part * (bottom - top);
  return stack(blocks).map((strips, i) => ({
    ...blocks[i]!,
    strips: strips.map(([from, to]) => [at(from), at(to)]),
  }));
}

function offered(capacity: Plan["amounts"][number]): string[] {
  return Object.keys(capacity).filter((resource) => capacity[resource]! > 0);
}
