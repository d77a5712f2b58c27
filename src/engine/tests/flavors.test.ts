import { expect, test } from "vitest";
import { nodeOf } from "../../sim/job.ts";
import { H100, modelsOf, pods, sharing, T4, tenant, twoFlavors } from "./sharing.fixture.ts";
import { cpus, GPU, gpus, ms, shape, times } from "./stage.fixture.ts";

const A = { namespace: "a" };
const B = { namespace: "b" };

test("a gang stays on one flavor", async () => {
  const stage = twoFlavors();
  await stage.job("first", pods(2), { limit: "1h" });
  await stage.job("second", pods(3), { limit: "2h" });
  await stage.job("third", pods(3), { limit: "1h" });
  await stage.job("too-wide", pods(5));
  expect(modelsOf(stage, "second")).toEqual(["t4", "t4", "t4"]);
  expect(stage.group("third")).toMatchObject({
    estimate: { at: ms("1h"), reserved: true },
    wait: { message: expect.stringContaining("no one flavor") },
  });
  expect(stage.group("too-wide").wait.reason).toBe("NeverFits");
});

test("unless its selectors part it, and a launcher may have a node with no flavor", async () => {
  const stage = twoFlavors();
  stage.cluster.setNode(nodeOf("plain", { cpu: 128_000 }));
  await stage.job("mixed", [...pods(1, "h100"), ...pods(2, "t4")]);
  await stage.job("mpi", [cpus(100), ...pods(3)]);
  expect(modelsOf(stage, "mixed")).toEqual(["h100", "t4", "t4"]);
  expect(stage.where("mpi")).toEqual(["n1", "n2", "n3", "plain"]);
});

test("a replacement stays on its gang's flavor", async () => {
  const stage = twoFlavors();
  const run = await stage.job("train", pods(4));
  stage.cluster.removeNode("n0");
  stage.cluster.stop(run.pods.get(0), "evicted");
  await stage.pass("10s");
  expect(modelsOf(stage, "train")).toEqual(["h100", "h100", "h100"]);
  await stage.pass("2m");
  expect(modelsOf(stage, "train")).toEqual(["t4", "t4", "t4", "t4"]);
});

test("a pod that names no flavor takes any in which its tenant has room", async () => {
  const stage = twoFlavors(sharing([tenant("a", { limit: { [H100]: 1, [T4]: 2 } })]));
  for (const name of ["p", "q", "r", "s"]) await stage.job(name, pods(1), { ...A, runs: "1h" });
  await stage.job("pinned", pods(2, "h100"), A);
  expect(["p", "q", "r", "s"].flatMap((name) => modelsOf(stage, name))).toEqual(["h100", "t4", "t4"]);
  expect(stage.group("s").wait.reason).toBe("OverQuota");
  expect(stage.group("pinned").wait.message).toBe(
    `Tenant a may have 1 of ${H100} at once. This alone needs 2.`,
  );
  await stage.pass("3h");
  expect(stage.group("p").consumed).toMatchObject({ [GPU]: 3600, [H100]: 3600 });
  expect(stage.group("s").outcome).toBe("Succeeded");
});

test("room is reserved, and victims are chosen, only on a flavor that the tenant may have", async () => {
  const stage = twoFlavors(sharing([tenant("a", { limit: { [H100]: 0 } })]));
  await stage.job("on-h100", pods(4, "h100"), { ...B, limit: "1h" });
  await stage.job("on-t4", pods(4, "t4"), { ...B, limit: "5h" });
  await stage.job("patient", pods(2), A);
  expect(stage.group("patient").estimate.at).toBe(ms("5h"));
  await stage.job("urgent", pods(2), { ...A, priority: 9 });
  expect(stage.jobsThat("evicted")).toEqual(["on-t4"]);
});

test("a guarantee of one flavor takes back only that flavor", async () => {
  const stage = twoFlavors(sharing([tenant("a", { guaranteed: { [H100]: 4, cpu: 8000 } }), tenant("b")]));
  await stage.job("on-h100", pods(4, "h100"), B);
  await stage.pass("1h");
  await stage.job("on-t4", pods(4, "t4"), B);
  await stage.job("wants-t4", pods(1, "t4"), A);
  expect(stage.jobsThat("evicted")).toEqual([]);
  await stage.job("any", pods(4), A);
  expect([stage.jobsThat("evicted"), modelsOf(stage, "any")[0]]).toEqual([["on-h100"], "h100"]);
});

test("a node that is relabelled takes its pods' charges along", async () => {
  const stage = twoFlavors(sharing([tenant("a")]));
  await stage.job("job", pods(1, "h100"), A);
  const node = stage.cluster.nodes.get("n0");
  stage.cluster.setNode({ ...node, labels: { ...node.labels, model: "t4" } });
  await stage.pass();
  const { inUse } = stage.scheduler.tenants()[0];
  expect([inUse[H100], inUse[T4]]).toEqual([undefined, 1]);
});

test("a hold keeps within its namespace's cap on each flavor", async () => {
  const holds = {
    perNamespace: 9,
    longestMs: ms("1h"),
    furthestMs: ms("1d"),
    mostHeld: { [H100]: 2, [T4]: 2 },
  };
  const stage = twoFlavors({ holds });
  await stage.pass();
  const two = [shape("two", pods(2))];
  expect((await stage.hold("one", two)).nodes).toEqual(["n0", "n1"]);
  expect((await stage.hold("two", two)).nodes).toEqual(["n4", "n5"]);
  expect(await stage.hold("three", two)).toMatchObject({ denied: "quota" });
});

test("a replacement does not leave its gang's flavor for want of nodes in service", async () => {
  const stage = twoFlavors();
  const run = await stage.job("train", pods(2));
  for (const name of ["n0", "n1", "n2", "n3"])
    stage.cluster.setNode({ ...stage.cluster.nodes.get(name), cordoned: true });
  stage.cluster.stop(run.pods.get(0), "evicted");
  await stage.pass("10s");
  expect(modelsOf(stage, "train")).toEqual(["h100"]);
});

test("a launcher's replacement may have a node with no flavor", async () => {
  const stage = twoFlavors();
  const run = await stage.job("mpi", [cpus(60), ...times(4, gpus(1))]);
  const { pod } = stage.cluster.pods.get(run.pods.get(0));
  for (const node of ["n0", "n1", "n2", "n3"]) await stage.pod(`hog-${node}`, cpus(30), { node });
  stage.cluster.setNode(nodeOf("plain", { cpu: 64_000 }));
  stage.cluster.stop(pod.uid, "evicted");
  await stage.pass("10s");
  expect(stage.where("mpi")).toEqual(["n0", "n1", "n2", "n3", "plain"]);
});
