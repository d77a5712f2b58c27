import { expect, test } from "vitest";
import { Random } from "../../sim/random.ts";
import { ResourceGraph } from "./graph.ts";
import { Ranking } from "./ranking.ts";

test.for([1, 2, 3])("a ranking agrees with a sort as nodes come and scores change, with seed %i", (seed) => {
  const random = new Random(seed);
  const graph = new ResourceGraph({ levels: [], scope: [] });
  const scores = new Map();
  const ranking = new Ranking(graph, graph.changes, (node) => scores.get(node));
  for (let round = 0; round < 100; round++) {
    // So many changes make it score every node again.
    for (let changes = random.pick([0, 1, 5, 20, 500]); changes > 0; changes--) {
      const node = graph.node(`n${random.int(0, round)}`);
      scores.set(node, random.pick([-Infinity, 0, 1, 2, random.int(0, 1000), Infinity]));
      graph.changes.note(node.slot);
    }
    const sorted = graph.nodes
      .filter((node) => scores.get(node) < Infinity)
      .sort((a, b) => scores.get(a) - scores.get(b) || a.rank - b.rank);
    // A reader may stop early, and another may begin meanwhile.
    const reader = ranking[Symbol.iterator]();
    expect(reader.next().value).toBe(sorted[0]);
    if (random.chance(0.5)) continue;
    expect(Array.from(ranking, ({ name }) => name)).toEqual(sorted.map(({ name }) => name));
    expect(reader.next().value).toBe(sorted[1]);
  }
});
