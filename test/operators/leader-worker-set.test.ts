import { expect } from "vitest";
import { leaderWorkerSet, withMetadata } from "../support/operator-objects.ts";
import { useOperators } from "./cluster.ts";
import { leaderWorkerSetOperator } from "./operators.ts";
import type { Scene } from "./scene.ts";

const scenario = useOperators([leaderWorkerSetOperator]);

/** Waits until the replicas' groups that have not ended are in these states. */
function replicas(scene: Scene, ...states: string[]) {
  return scene.until(`its replicas to be ${states}`, async () => {
    const groups = (await scene.runs()).filter(({ endedAt }) => !endedAt);
    return `${groups.map(({ state }) => state).sort()}` === `${states}` && groups;
  });
}

for (const startupPolicy of ["LeaderCreated", "LeaderReady"]) {
  scenario(`each replica starts whole under ${startupPolicy}, also after a preemption`, async (scene) => {
    await scene.addNodes(6);
    const unblock = await scene.occupy("blocker");
    await scene.submit(leaderWorkerSet(scene.template, { replicas: 2, startupPolicy }));
    await scene.running(3);
    await scene.restart();
    expect(await replicas(scene, "queued", "running")).toMatchObject([{ size: 3 }, { size: 3 }]);
    expect(scene.everBound).toHaveLength(3);

    await unblock();
    await scene.running(6);
    const leave = await scene.preempt();
    await scene.running(3);
    await scene.restart();
    await replicas(scene, "queued", "running");
    await leave();
    await scene.running(6);
    await replicas(scene, "running", "running");
    expect(scene.everBound).toHaveLength(9);

    await scene.delete();
    await replicas(scene);
    expect(await scene.runs()).toMatchObject([{ reason: "Deleted" }, { reason: "Deleted" }]);
  });
}

scenario("a leader passes over a rack that has no room for its workers", async (scene) => {
  for (const [rack, nodes] of Object.entries({ a: 2, b: 3, c: 2 })) await scene.addNodes(nodes, rack);
  const annotations = { "leaderworkerset.sigs.k8s.io/exclusive-topology": "rack" };
  await scene.submit(withMetadata(leaderWorkerSet(scene.template), { annotations }));
  const racks = (await scene.running(3)).map(({ spec }) => spec.nodeName.split("-").at(-2));
  expect(racks).toEqual(["b", "b", "b"]);
});

scenario("a time limit scales it to nothing", async (scene) => {
  await scene.addNodes(3);
  await scene.submit(leaderWorkerSet(scene.template), { "berth.dev/time-limit": "20s" });
  await scene.running(3);
  await scene.restart();
  await scene.event("TimeLimit");
  await scene.hasPods(0);
  await replicas(scene);
  expect((await scene.workload()).spec.replicas).toBe(0);
  expect(await scene.runs()).toMatchObject([{ reason: "TimeLimit" }]);
  expect(scene.everBound).toHaveLength(3);
});

scenario("a rolling update replaces each replica on a full cluster", async (scene) => {
  await scene.addNodes(6);
  await scene.submit(leaderWorkerSet(scene.template, { replicas: 2 }));
  await scene.running(6);
  await scene.restart();
  await scene.edit({
    spec: { leaderWorkerTemplate: { workerTemplate: { metadata: { labels: { model: "new" } } } } },
  });
  await scene.until(
    "all of its pods to be new",
    () => scene.live.every(({ metadata }) => metadata.labels.model) && scene.everBound.length >= 12,
  );
  await scene.running(6);
  await replicas(scene, "running", "running");
});
