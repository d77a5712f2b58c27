import { expect } from "vitest";
import { jobSet, replicatedJob, withMetadata } from "../support/operator-objects.ts";
import { useOperators } from "./cluster.ts";
import { AUTOSTART, BRIEFLY, live, reaches, runsWhole, type Subject } from "./life.ts";
import { jobSetOperator } from "./operators.ts";

const scenario = useOperators([jobSetOperator]);

const conclude: Subject["conclude"] = async (scene, outcome) => {
  await (outcome === "Succeeded" ? scene.exit(0) : scene.exit(1, /workers-0-0/));
  await reaches(scene, outcome === "Succeeded" ? "Completed" : "Failed");
};

const after = (name: string, status: string) => ({ dependsOn: [{ name, status }] });

live(scenario, {
  title: "a JobSet in order",
  size: 5,
  first: 1,
  conclude,
  manifest: (pod, suspend) =>
    jobSet([replicatedJob("driver", 1, 1, pod), replicatedJob("workers", 2, 2, pod)], {
      startupPolicy: { startupPolicyOrder: "InOrder" },
      suspend,
    }),
});

live(
  scenario,
  {
    title: "a JobSet whose workers depend on a ready driver",
    size: 3,
    first: 1,
    conclude,
    manifest: (pod) =>
      jobSet([
        replicatedJob("driver", 1, 1, pod),
        replicatedJob("workers", 1, 2, pod, after("driver", "Ready")),
      ]),
  },
  [...BRIEFLY, "keeps the room of its later pods"],
);

const exclusive: Subject = {
  title: "a JobSet with a rack for each Job",
  size: 4,
  conclude,
  manifest: (pod, suspend) =>
    withMetadata(jobSet([replicatedJob("workers", 2, 2, pod)], { suspend }), {
      annotations: { "alpha.jobset.sigs.k8s.io/exclusive-topology": "rack" },
    }),
  async addNodes(scene) {
    for (const rack of ["a", "b"]) await scene.addNodes(2, rack);
  },
};

live(scenario, exclusive, [...BRIEFLY, AUTOSTART]);

scenario("a Job's first pod passes over a rack that has no room for its others", async (scene) => {
  for (const [rack, nodes] of Object.entries({ a: 1, b: 2, c: 1, d: 2 })) await scene.addNodes(nodes, rack);
  await scene.submit(exclusive.manifest(scene.template));
  const racks = (await scene.running(4)).map(({ spec }) => spec.nodeName.split("-").at(-2));
  expect(racks.sort()).toEqual(["b", "b", "d", "d"]);
});

const twoStages = (pod) =>
  jobSet([
    replicatedJob("prepare", 1, 2, pod),
    replicatedJob("workers", 1, 3, pod, after("prepare", "Complete")),
  ]);

scenario("stages that never run together share room, which is kept between them", async (scene) => {
  await scene.addNodes(3);
  await scene.submit(twoStages(scene.template));
  await runsWhole(scene, { size: 2 });
  await scene.rival("latecomer");
  await scene.group({ state: "queued" }, "latecomer");
  await scene.restart(async () => {
    await scene.exit(0);
    await scene.hasPods(3);
  });
  await runsWhole(scene, { size: 3 });
  await scene.group({ state: "queued" }, "latecomer");
  await conclude(scene, "Succeeded");
  await scene.group({ state: "finished", reason: "Succeeded", attempt: 1 });
});

scenario("a JobSet that is preempted in its second stage does not repeat its first", async (scene) => {
  await scene.addNodes(3);
  await scene.submit(twoStages(scene.template));
  await scene.running(2);
  await scene.exit(0);
  await runsWhole(scene, { size: 3 });
  const leave = await scene.preempt();
  await scene.restart();
  await scene.group({ state: "queued", attempt: 2, size: 3 });
  await leave();
  await runsWhole(scene, { size: 3 });
  await conclude(scene, "Succeeded");
  await scene.group({ state: "finished", reason: "Succeeded", attempt: 2 });
  expect(scene.everBound).toHaveLength(2 + 3 + 3);
});

scenario("a JobSet that restarts itself after a failure stays one run", async (scene) => {
  await scene.addNodes(4);
  await scene.submit(
    jobSet([replicatedJob("workers", 2, 2, scene.template)], { failurePolicy: { maxRestarts: 1 } }),
  );
  await runsWhole(scene, { size: 4 });
  await scene.restart();
  await scene.exit(1, /workers-0-0/);
  await scene.until("all of its pods to be bound again", () => scene.everBound.length >= 8);
  await runsWhole(scene, { size: 4 });
  await conclude(scene, "Succeeded");
  await scene.group({ state: "finished", reason: "Succeeded" });
  expect(await scene.runs()).toHaveLength(1);
});

scenario("a JobSet that a person has suspended has no room, and stays suspended", async (scene) => {
  await scene.addNodes(2);
  await scene.submit(jobSet([replicatedJob("workers", 1, 2, scene.template)]));
  await runsWhole(scene, { size: 2 });
  await scene.edit({ spec: { suspend: true } });
  const leave = await scene.occupy("next", 2);
  await leave();
  await scene.restart();
  await scene.group({ state: "provisional", position: null });
  expect((await scene.workload()).spec.suspend).toBe(true);
  await scene.edit({ spec: { suspend: false } });
  await runsWhole(scene, { size: 2 });
});

scenario("a JobSet with autostart is not started again after its time limit", async (scene) => {
  await scene.addNodes(2);
  const manifest = jobSet([replicatedJob("workers", 1, 2, scene.template)], { suspend: true });
  await scene.submit(manifest, { "berth.dev/autostart": "true", "berth.dev/time-limit": "10s" });
  await scene.group({ state: "finished", reason: "TimeLimit" });
  await scene.restart();
  await scene.occupy("next", 2);
  expect((await scene.workload()).metadata.annotations["berth.dev/ended"]).toMatch(/^TimeLimit/);
  expect(await scene.runs()).toHaveLength(1);
});
