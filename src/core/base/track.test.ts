import fc from "fast-check";
import { expect, test } from "vitest";
import { Track } from "./track.ts";

const time = fc.integer({ min: 0, max: 12 });
const span = fc.record({
  start: fc.oneof(time, fc.constant(-Infinity)),
  length: fc.oneof(fc.integer({ min: 1, max: 8 }), fc.constant(Infinity)),
  amount: fc.integer({ min: 1, max: 3 }),
  guessed: fc.boolean(),
  undone: fc.boolean(),
});

test("the peak is the most booked at any instant of the window, if no guessed end comes within it", () => {
  fc.assert(
    fc.property(fc.array(span), time, fc.integer({ min: 1, max: 12 }), (spans, from, length) => {
      const all = spans.map((each) => ({ ...each, end: Math.max(each.start, 0) + each.length }));
      const track = new Track();
      for (const { start, end, amount, guessed } of all) track.add(start, end, amount, guessed);
      for (const { start, end, amount, guessed, undone } of all)
        if (undone) track.add(start, end, -amount, guessed);

      const isThere = (s, t) => !s.undone && s.start <= t && (s.guessed ? from : t) < s.end;
      const bookedAt = (t) => all.reduce((sum, s) => sum + (isThere(s, t) ? s.amount : 0), 0);
      const instants = Array.from({ length }, (_, i) => from + i);
      expect(track.peak(from, from + length)).toBe(Math.max(...instants.map(bookedAt)));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("the first gap is the first time whose window has a low enough peak", () => {
  const terms = fc.record({ from: time, ms: fc.constantFrom(1, 3, 8, Infinity), most: fc.nat(6) });
  fc.assert(
    fc.property(fc.array(span), terms, (spans, { from, ms, most }) => {
      const track = new Track();
      for (const { start, length, amount, guessed } of spans)
        track.add(start, Math.max(start, 0) + length, amount, guessed);
      const times = Array.from({ length: 30 }, (_, i) => from + i);
      expect(track.firstGap(from, ms, most)).toBe(
        times.find((t) => track.peak(t, t + ms) <= most) ?? Infinity,
      );
    }),
    { seed: 1, numRuns: 1000 },
  );
});
