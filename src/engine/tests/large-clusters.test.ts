import { expect, test } from "vitest";
import { gpus, nodes, Stage, times } from "./stage.fixture.ts";

// Some short cuts are taken only on a cluster of more than 256 nodes.

function submit(stage, count, name, pods, options?) {
  for (let i = 0; i < count; i++) stage.plan(`${name}${i}`, pods, options).start();
  return stage.pass("1m");
}

test("urgent pods evict the lowest priority first, and of that the group that has done least", async () => {
  const stage = new Stage(nodes(600, { gpu: 1 }));
  await submit(stage, 1, "oldest", [gpus(1)]);
  await submit(stage, 56, "gang", times(10, gpus(1)), { priority: 1 });
  await submit(stage, 1, "younger", [gpus(1)]);
  await submit(stage, 37, "single", [gpus(1)], { priority: 1 });
  await submit(stage, 1, "youngest", [gpus(1)], { priority: 1 });
  await submit(stage, 3, "urgent", [gpus(1)], { priority: 10 });
  expect(stage.jobsThat("evicted").slice(0, 3)).toEqual(["younger0", "oldest0", "youngest0"]);
  expect([0, 1, 2].flatMap((i) => stage.where(`urgent${i}`))).toHaveLength(3);
});
