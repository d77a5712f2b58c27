import { type NonEmpty, sum } from "../base/collections.ts";
import { lotsOf, outside, type Slice } from "../slices/slices.ts";
import type { Draft, Part } from "./draft.ts";
import { placeGreedily } from "./greedy.ts";
import type { Misfit } from "./misfit.ts";
import { Area, type Measure } from "./slice-area.ts";

/** How to choose among the domains that would do. */
export interface Leanings {
  /** Few domains matter more than leaving the roomy ones to other gangs. */
  readonly fewest: boolean;
  /** A slice that is short of its size may be joined by the rest of its pods. */
  readonly grows: boolean;
}

interface Opening {
  readonly domain: Area;
  readonly room: number;
  readonly takes: number;
  readonly rank: number;
}

export function roomIn(draft: Draft): Measure {
  return (part) => sum(part.nodes, (node) => draft.room(part, node));
}

/** Gives each domain in turn as many slices as it takes. On failure, places nothing. */
export function fillSlices(
  draft: Draft,
  parts: readonly Part[],
  slices: readonly Slice[],
  leanings: Leanings,
): boolean {
  const measure = roomIn(draft);

  const fill = (some: readonly Slice[], area: Area): boolean =>
    hardestFirst(some, area).every((lot) => {
      let placed = 0;
      for (const { domain, takes } of openingsFor(lot, area, measure, leanings)) {
        const end = Math.min(lot.length, placed + takes);
        // Roles compete for nodes and rules refuse some, so the counts can promise too much.
        for (let step = end - placed; step > 0; step = Math.min(step, end - placed)) {
          if (put(lot.slice(placed, placed + step), domain)) placed += step;
          else step >>= 1;
        }
      }
      return placed === lot.length;
    });

  const put = (some: readonly Slice[], domain: Area): boolean => {
    const inner = some.flatMap((slice) => slice.inner);
    return inner.length > 0
      ? draft.allOrNothing(() => fill(inner, domain))
      : placeGreedily(draft, domain.partsOf(some.flatMap(({ pods }) => pods)));
  };

  const whole = new Area(parts);
  const loose = whole.partsOf(
    outside(
      slices,
      parts.flatMap(({ pods }) => pods),
    ),
  );
  // A pod that is in no slice can mostly go anywhere, but the slices may need it near, or take the only node that suits it.
  return (
    draft.allOrNothing(() => fill(slices, whole) && placeGreedily(draft, loose)) ||
    (loose.length > 0 && draft.allOrNothing(() => placeGreedily(draft, loose) && fill(slices, whole)))
  );
}

/** Whether a failure of `fillSlices` proves that there is no placement: a domain's room is then just a number of pods. */
export function isFillExact(draft: Draft, parts: readonly Part[], slices: readonly Slice[]): boolean {
  const level = slices[0]?.key;
  if (parts.length > 1 || !draft.local || slices.some(({ key, inner }) => key !== level || inner.length > 0))
    return false;
  const free = lotsOf(slices.filter(({ domain }) => domain === undefined));
  const [, ...shorter] = free.sort(([a], [b]) => b.pods.length - a.pods.length);
  return shorter.flat().length <= 1;
}

/** Those that have no choice of domain, then those with the largest pods, then the longest. */
export function hardestFirst(slices: readonly Slice[], area: Area): NonEmpty<Slice>[] {
  const order = ({ roles }: Slice): number => Math.min(...roles.map(({ role }) => area.orderOf(role)));
  return lotsOf(slices).sort(
    ([a], [b]) =>
      Number(a.domain === undefined) - Number(b.domain === undefined) ||
      order(a) - order(b) ||
      b.pods.length - a.pods.length,
  );
}

/** The domains with room for a slice of the lot, the tightest first unless the leanings say otherwise. */
function openingsFor(
  lot: NonEmpty<Slice>,
  area: Area,
  measure: Measure,
  { fewest, grows }: Leanings,
): Opening[] {
  const [slice] = lot;
  const { size, pods } = slice;
  const cramped = ({ room }: Opening): number => Number(grows && pods.length < size && room < size);
  const openings = area
    .domainsFor(slice)
    .map((domain) => ({
      domain,
      room: domain.room(pods[0].role, measure),
      takes: domain.takes(slice, measure),
      rank: domain.rankOf(pods[0].role),
    }))
    .filter(({ takes }) => takes > 0)
    .sort((a, b) => cramped(a) - cramped(b) || a.room - b.room || a.rank - b.rank);
  return fewest ? covering(openings, lot.length) : openings;
}

/** The one that takes the most, again and again, then the tightest that takes the rest, and then all others. */
function covering(tightestFirst: readonly Opening[], slices: number): Opening[] {
  const chosen = new Set<Opening>();
  let left = slices;
  for (const opening of tightestFirst.toSorted((a, b) => b.takes - a.takes)) {
    if (opening.takes >= left) break;
    chosen.add(opening);
    left -= opening.takes;
  }
  return [...new Set([...chosen, ...tightestFirst.filter(({ takes }) => takes >= left), ...tightestFirst])];
}

/** The quick refusal, from counts alone. */
export function sliceShortage(
  draft: Draft,
  parts: readonly Part[],
  slices: readonly Slice[],
): Misfit | undefined {
  const whole = new Area(parts);
  for (const lot of hardestFirst(slices, whole)) {
    const fits = whole.capacity(lot[0], roomIn(draft));
    if (fits < lot.length) return { kind: "slices", slice: lot[0], counts: { needed: lot.length, fits } };
  }
  return undefined;
}
