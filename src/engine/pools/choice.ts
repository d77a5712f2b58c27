import { formatDuration, HOUR } from "../../core/base/duration.ts";
import type { DemandSpec } from "../../core/match/demand.ts";
import { matchesAll } from "../../core/model/node-terms.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import type { Group } from "../group/group.ts";
import type { Terms } from "../group/terms.ts";
import type { BackendChoice } from "../ports/cluster.ts";
import type { Sighting } from "../ports/records.ts";
import type { Pool } from "./pool.ts";
import type { Pools } from "./pools.ts";
import { PROVIDER } from "./sightings.ts";

// The order in which a gang with berth.dev/choose-backend would like its pools. The matcher takes the first that has room.

/** Were an unknown queue always last, nobody would ever go and see it, however long the known ones grew. */
export const UNKNOWN_WAIT_MS = HOUR;

interface Parts {
  readonly pools: Pools;
  readonly now: number;
}

interface Option {
  readonly pool: Pool;
  readonly seen: Sighting | undefined;
}

/** The matcher asks each time, so a gang that has waited goes by the queues as they are when it starts. */
export function poolOrderOf(state: Parts, { namespace }: Group, { pools }: Terms): DemandSpec["poolOrder"] {
  const choice = pools?.choose;
  if (!choice) return undefined;
  return (type) =>
    ranked(state, state.pools.ofType(type), namespace, choice).map(({ pool }) => pool.nodeName);
}

/** Says in the group's history why it has each of these pools, where it had a choice. */
export function noteChoice(state: Parts, group: Group, units: readonly Booking[]): void {
  const { pools, now } = state;
  const [chooser] = units.length > 0 ? group.where(({ pod }) => pod.marks.pools?.choose !== undefined) : [];
  const choice = chooser?.pod.marks.pools?.choose;
  if (!choice) return;
  for (const { node, pod } of units) {
    const taken = pools.onNode(node);
    const accepted = pools
      .ofType(taken.spec.type)
      .filter((pool) => matchesAll(pod.role.nodeRules.required, pool.node(0)));
    const options = ranked(state, accepted, group.namespace, choice);
    const own = options.find(({ pool }) => pool === taken);
    const other = options.find(({ pool }) => pool !== taken);
    if (!own || !other) continue;
    const rival = `${other.pool.spec.name} (${describe(other, choice, now)})`;
    const comparison =
      own === options[0] ? `Next came ${rival}.` : `Pool ${rival} came first, and could not be had.`;
    const message = `Chose pool ${taken.spec.name} (${describe(own, choice, now)}) ${why(own, choice)}. ${comparison}`;
    group.note(now, { event: "BackendChosen", message });
  }
}

function ranked(
  { pools, now }: Parts,
  some: readonly Pool[],
  namespace: string,
  choice: BackendChoice,
): Option[] {
  return some
    .map((pool) => {
      const option = { pool, seen: pools.sightings.for(pool.spec.name, namespace, now) };
      return { ...option, keys: [...keysOf(option, choice), pool.spec.rank] };
    })
    .sort((a, b) => a.keys.map((key, i) => key - b.keys[i]!).find(Boolean) ?? 0);
}

/** What pools are sorted by, lowest first. */
function keysOf({ pool, seen }: Option, { by, withinMs }: BackendChoice): number[] {
  const [waitMs, price] = [seen?.waitMs ?? UNKNOWN_WAIT_MS, pool.price ?? Number.MAX_VALUE];
  if (by === "soonest") return [waitMs, seen ? 0 : 1];
  if (withinMs === undefined) return [price, waitMs];
  if (!seen) return [1, price, waitMs];
  return waitMs <= withinMs ? [0, price, waitMs] : [2, waitMs, price];
}

function why({ seen }: Option, { by, withinMs }: BackendChoice): string {
  if (by === "soonest") return "as the soonest";
  if (withinMs === undefined) return "as the cheapest";
  const within = `within ${formatDuration(withinMs)}`;
  if (!seen) return `as the cheapest whose wait may be ${within}`;
  return seen.waitMs <= withinMs
    ? `as the cheapest with a wait ${within}`
    : `as the soonest, since none with room has a wait ${within}`;
}

function describe({ pool: { price }, seen }: Option, { by }: BackendChoice, now: number): string {
  const source = seen?.namespace === PROVIDER ? "reported" : "seen by a probe";
  const queue = seen
    ? `a wait of ${formatDuration(seen.waitMs, 2)}, ${source} ${formatDuration(now - seen.at, 1)} ago`
    : "its queue is unknown";
  if (by === "soonest") return queue;
  return `${price === undefined ? "no price" : `price ${Number(price.toPrecision(12))}`}; ${queue}`;
}
