import { expect } from "vitest";
import { mpiJob, pyTorchJob } from "../support/operator-objects.ts";
import { useOperators } from "./cluster.ts";
import { AUTOSTART, BRIEFLY, live, reaches, runsWhole, type Subject } from "./life.ts";
import { mpiOperator, trainingOperator } from "./operators.ts";

const scenario = useOperators([
  mpiOperator,
  trainingOperator("pytorchjob"),
  trainingOperator("tfjob", "volcano"),
]);

/** For a kind whose verdict is that of one of its pods. */
const concludedBy =
  (pod: RegExp): Subject["conclude"] =>
  async (scene, outcome) => {
    await scene.exit(outcome === "Succeeded" ? 0 : 1, pod);
    await reaches(scene, outcome);
  };

live(scenario, {
  title: "an MPIJob that waits for its workers",
  size: 3,
  first: 2,
  conclude: concludedBy(/launcher/),
  manifest: (pod, suspend) =>
    mpiJob(pod, { launcherCreationPolicy: "WaitForWorkersReady", runPolicy: { backoffLimit: 0, suspend } }),
});

live(
  scenario,
  {
    title: "an MPIJob that cleans up its pods",
    size: 3,
    conclude: concludedBy(/launcher/),
    manifest: (pod) => mpiJob(pod, { runPolicy: { backoffLimit: 0, cleanPodPolicy: "Running" } }),
  },
  [...BRIEFLY, "is recorded as failed, and gives up its room"],
);

scenario("the workers that a succeeded MPIJob leaves run until their room is wanted", async (scene) => {
  await scene.addNodes(3);
  await scene.submit(mpiJob(scene.template));
  await runsWhole(scene, { size: 3 });
  await concludedBy(/launcher/)(scene, "Succeeded");
  await scene.restart();
  await scene.group({ state: "running", reason: "Succeeded", pods: 2 });
  await scene.occupy("next", 3);
  await scene.group({ state: "finished", reason: "Succeeded" });
  expect(scene.made).toHaveLength(3);
});

live(scenario, {
  title: "a PyTorchJob",
  size: 3,
  conclude: concludedBy(/master/),
  manifest: (pod, suspend) => pyTorchJob(pod, { runPolicy: { suspend } }),
});

live(
  scenario,
  {
    title: "a TFJob with Volcano's PodGroup",
    size: 3,
    conclude: concludedBy(/chief/),
    manifest({ spec }, suspend) {
      const template = { spec: { ...spec, containers: [{ ...spec.containers[0], name: "tensorflow" }] } };
      const replicas = (replicas: number) => ({ replicas, restartPolicy: "Never", template });
      return {
        apiVersion: "kubeflow.org/v1",
        kind: "TFJob",
        metadata: { name: "work" },
        spec: { runPolicy: { suspend }, tfReplicaSpecs: { Chief: replicas(1), Worker: replicas(2) } },
      };
    },
  },
  [...BRIEFLY, AUTOSTART],
);

scenario("an elastic PyTorchJob starts with its fewest workers, and grows into idle room", async (scene) => {
  await scene.addNodes(3);
  const leave = await scene.occupy("blocker");
  await scene.submit(pyTorchJob(scene.template, { elasticPolicy: { minReplicas: 1, maxReplicas: 4 } }));
  await scene.running(2);
  await scene.restart();
  await scene.group({ state: "running", size: 2, pods: 3 });
  await leave();
  await scene.running(3);
  await scene.group({ state: "running", size: 2, attempt: 1 });
});
