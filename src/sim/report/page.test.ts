import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../engine/ports/settings.ts";
import { nodeOf, roleOf } from "../job.ts";
import { simulate } from "../simulate.ts";
import { renderPage } from "./page.ts";
import type { ScheduleData } from "./schedule-data.ts";

/** Jobs of two pods, a minute apart, on three nodes. */
async function pageOf(names: string[], { title = "trace", node = "n", resource = "cpu" } = {}) {
  const pods = Array(2).fill(roleOf({ [resource]: 1000 }));
  const workload = {
    nodes: [1, 2, 3].map((n) => nodeOf(`${node}${n}`, { [resource]: 1000 })),
    jobs: names.map((name, i) => ({ name, namespace: "ns", submitAt: i * 60_000, runMs: 90_000, pods })),
    leftOut: new Map(),
  };
  const outcome = await simulate(workload, DEFAULT_SETTINGS);
  const runs = [{ strategy: "easy", settings: DEFAULT_SETTINGS, ...outcome }];
  const page = await renderPage({ title, workload, runs });
  const data: ScheduleData = JSON.parse(/type="application\/json">(.*?)<\/script>/.exec(page)![1]!);
  return { page, data };
}

test("the chart's data says when and where each job ran, on the nodes that were used", async () => {
  const { page, data } = await pageOf(["a", "b"]);
  expect(data).toEqual({
    resources: ["cpu"],
    end: 180,
    nodes: [
      ["n1", 1000],
      ["n2", 1000],
    ],
    labels: ["n1", "n2"],
    shapes: [[2, 1000]],
    jobs: [
      ["ns/a", 0, 0, [[0, 90, 0, 2]]],
      ["ns/b", 60, 0, [[30, 90, 0, 2]]],
    ],
  });
  expect(page).toContain("Nodes that ran nothing (1) are not drawn.");
});

test("names stay text, and the page refers to nothing outside itself", async () => {
  const name = '</script><img src="x">';
  const { page, data } = await pageOf([name], { title: name, node: name, resource: name });
  expect(page).not.toContain("<img");
  expect(page.match(/<\/script>/g)).toHaveLength(2);
  expect(data.jobs[0]![0]).toBe(`ns/${name}`);
  expect(page).not.toMatch(/https?:|url\(|@import/);
});

test("past a few MB the chart stops, and says where", async () => {
  const { page, data } = await pageOf(["a", "b", "c"].map((letter) => letter.repeat(2_000_000)));
  expect(data.jobs).toHaveLength(2);
  expect(page).toContain("Only the first 2 jobs are drawn.");
});
