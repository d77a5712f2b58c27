import { expect } from "vitest";
import { jobSet, rayCluster, replicatedJob, withMetadata } from "../support/operator-objects.ts";
import { useOperators } from "./cluster.ts";
import { runsWhole } from "./life.ts";
import { jobSetOperator, kubeRay } from "./operators.ts";

// Berth may not read Ray's kinds, and may read JobSets but not change them.
const scenario = useOperators([jobSetOperator, kubeRay()], {
  withhold: ({ apiGroups, resources, verbs }) =>
    apiGroups.includes("ray.io") || (resources.includes("jobsets") && verbs.includes("patch")),
});

scenario("a kind that Berth may not read is a gang by its pods' marks, and Berth says so", async (scene) => {
  await scene.addNodes(3);
  const leave = await scene.occupy("blocker");
  const labels = { "berth.dev/group": "work", "berth.dev/group-size": "3" };
  await scene.submit(rayCluster(withMetadata(scene.template, { labels })));
  await scene.group({ state: "queued", size: 3 });
  await scene.restart();
  await scene.site.berth.process.said(/rayclusters.*forbidden/);
  expect(scene.everBound).toEqual([]);
  await leave();
  await runsWhole(scene, { size: 3 });
});

scenario("its pods start one by one if they have no marks", async (scene) => {
  await scene.addNodes(2);
  await scene.submit(rayCluster(scene.template));
  await scene.hasPods(3);
  await scene.running(2);
});

scenario("a workload that Berth may not suspend is evicted, and counts no failure", async (scene) => {
  await scene.addNodes(2);
  await scene.submit(jobSet([replicatedJob("workers", 1, 2, scene.template)]));
  await runsWhole(scene, { size: 2 });
  const leave = await scene.preempt();
  await scene.site.berth.process.said(/cannot suspend .*JobSet.*forbidden/);
  await scene.restart();
  await leave();
  expect(await runsWhole(scene, { size: 2 })).toMatchObject({ attempt: 2 });
  await scene.exit(0);
  await scene.group({ state: "finished", reason: "Succeeded" });
});
