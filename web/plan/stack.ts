export interface Block {
  readonly start: number;
  readonly end: number;
  /** Of the row's height. */
  readonly share: number;
}

/** From and to, as parts of the row's height. */
export type Strip = readonly [number, number];

const SLIVER = 1e-6;

/**
 * Gives each block, in order of start, the first strips that are free. One may be split, so whatever fits the
 * node fits its row. What does not fit, as when a group borrows reserved room, is laid over the rest.
 */
export function stack(blocks: readonly Block[]): Strip[][] {
  let taken: { readonly strip: Strip; readonly end: number }[] = [];
  return blocks.map(({ start, end, share }) => {
    taken = taken.filter((it) => it.end > start).sort((a, b) => a.strip[0] - b.strip[0]);
    const strips: Strip[] = [];
    let left = share;
    let from = 0;
    for (const [top, bottom] of [...taken.map(({ strip }) => strip), [1, 1] as const]) {
      const part = Math.min(left, top - from);
      if (part > SLIVER) {
        strips.push([from, from + part]);
        left -= part;
      }
      from = Math.max(from, bottom);
    }
    if (left > SLIVER) return [[0, Math.min(1, share)]];
    for (const strip of strips) taken.push({ strip, end });
    return strips;
  });
}
