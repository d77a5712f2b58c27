import fc from "fast-check";
import { expect, test } from "vitest";
import { type Block, stack } from "./stack.ts";

const block = fc
  .record({ start: fc.nat(10), length: fc.integer({ min: 1, max: 5 }), gpus: fc.integer({ min: 1, max: 8 }) })
  .map(({ start, length, gpus }): Block => ({ start, end: start + length, share: gpus / 8 }));

/** In order of start, less those for which the node has no room. */
function fitting(blocks: readonly Block[]): Block[] {
  const kept: Block[] = [];
  for (const next of blocks.toSorted((a, b) => a.start - b.start)) {
    const used = kept.reduce((sum, { end, share }) => sum + (end > next.start ? share : 0), 0);
    if (used + next.share <= 1) kept.push(next);
  }
  return kept;
}

test("whatever fits a node is drawn at its full height, and over nothing else", () => {
  fc.assert(
    fc.property(fc.array(block, { maxLength: 30 }).map(fitting), (blocks) => {
      const strips = stack(blocks);
      const heights = strips.map((own) => own.reduce((sum, [top, bottom]) => sum + bottom - top, 0));
      expect(heights).toEqual(blocks.map(({ share }) => share));

      const cells = blocks.flatMap(({ start, end }, i) =>
        strips[i]!.flatMap(([top, bottom]) =>
          range(start, end).flatMap((time) => range(8 * top, 8 * bottom).map((gpu) => `${time} ${gpu}`)),
        ),
      );
      expect(new Set(cells).size).toBe(cells.length);
    }),
  );
});

function range(from: number, to: number): number[] {
  return Array.from({ length: to - from }, (_, i) => from + i);
}
