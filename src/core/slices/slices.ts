import { groupBy, type NonEmpty } from "../base/collections.ts";
import { isSliced, type Rank, type SliceLevel, sliceIdOf } from "../model/ranks.ts";
import type { Pod, Role } from "../model/specs.ts";
import type { Anchors } from "./anchors.ts";

/** Those of a demand's pods that must share one domain. */
export interface Slice extends SliceLevel {
  /** Set if its other pods have been placed there. */
  readonly domain: string | undefined;
  /** In order of index. */
  readonly pods: NonEmpty<Pod>;
  readonly roles: readonly { readonly role: Role; readonly count: number }[];
  /** The narrower slices that it is made of. */
  readonly inner: readonly Slice[];
  /** Slices of one shape can trade places pod for pod, as far as room goes. */
  readonly shape: string;
}

/** The widest slices of some numbered pods, in order of index. */
export function slicesOf(pods: readonly Pod[], anchors: Anchors): Slice[] {
  const sliced = pods.filter(isSliced).sort((a, b) => (a.rank.index ?? 0) - (b.rank.index ?? 0));
  const roleNumbers = new Map([...new Set(pods.map(({ role }) => role.key))].map((key, i) => [key, i]));
  const divide = (some: readonly (Pod & { rank: Rank })[], depth: number): Slice[] =>
    [...groupBy(some, ({ rank }) => sliceIdOf(rank, depth))].flatMap(([id, own]) => {
      const level = own[0].rank.slices[depth];
      if (!level) return [];
      const domain = anchors.domainOf(id);
      const inner = divide(own, depth + 1);
      const roles = Array.from(groupBy(own, ({ role }) => role.key).values(), (alike) => ({
        role: alike[0].role,
        count: alike.length,
      }));
      const content =
        inner.length > 0 ? inner.map(({ shape }) => shape) : own.map(({ role }) => roleNumbers.get(role.key));
      const shape = `${level.key}${level.soft ? "~" : "="}${domain ?? "?"}(${content})`;
      return { ...level, domain, pods: own, roles, inner, shape };
    });
  return divide(sliced, 0);
}

/** Slices of one shape. They are counted and placed together, so their number costs little. */
export function lotsOf(slices: readonly Slice[]): NonEmpty<Slice>[] {
  return [...groupBy(slices, ({ shape }) => shape).values()];
}

/** Each slice, followed by those inside it. */
export function flattened(slices: readonly Slice[]): Slice[] {
  return slices.flatMap((slice) => [slice, ...flattened(slice.inner)]);
}

/** The pods that are in none of the slices. */
export function outside(slices: readonly Slice[], pods: readonly Pod[]): Pod[] {
  const inside = new Set(slices.flatMap((slice) => slice.pods));
  return pods.filter((pod) => !inside.has(pod));
}
