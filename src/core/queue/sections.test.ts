import { expect, test } from "vitest";
import { Random } from "../../sim/random.ts";
import { compareStanding } from "../timeline/booking.ts";
import { Sections } from "./sections.ts";

test.for([1, 2, 3])("sections keep the order of the line and part no group, with seed %i", (seed) => {
  const random = new Random(seed);
  const line = new Sections();
  const groups = new Map();
  for (let round = 0; round < 3000; round++) {
    const sequence = random.int(-5, 600);
    line.delete(groups.get(sequence) ?? []);
    const owner = { sequence, priority: random.pick([0, 0, 0, 0, 1, 7]) };
    const length = round > 2000 ? 0 : random.pick([0, 1, 1, 1, 1, 1, 3, 3, 20, 200]);
    groups.set(
      sequence,
      Array.from({ length }, (_, i) => ({
        name: `${sequence} ${i}`,
        priority: owner.priority,
        spec: { owner },
      })),
    );
    line.add(groups.get(sequence));
    if (round % 100 > 0) continue;

    const sorted = [...groups.values()].flat().sort((a, b) => compareStanding(a.spec.owner, b.spec.owner));
    expect(Array.from(line, ({ name }) => name)).toEqual(sorted.map(({ name }) => name));
    for (const [i, section] of line.all.entries()) {
      expect(section.at(-1).priority).toBe(section[0].priority);
      expect(section.at(-1).spec.owner).not.toBe(line.all[i + 1]?.[0].spec.owner);
    }
  }
});
