/** The time for which something is booked. */
export interface Span {
  readonly start: number;
  readonly end: number;
  /** Set for a reservation that is far off or in doubt. Pods with no limit that start before this may use its room. */
  readonly guardedFrom?: number;
}

/** As the end of a stay, it keeps clear of every reservation, guarded or not. */
export const BEYOND_ALL = Number.MAX_VALUE;

/** Whether it is in the way of pods that are there from `from` to `until`, which is infinite if they have no limit. */
export function overlaps({ start, end, guardedFrom }: Span, from: number, until: number): boolean {
  if (until === Infinity && guardedFrom !== undefined && from < guardedFrom) return false;
  return end > from && (start < until || start <= from);
}
