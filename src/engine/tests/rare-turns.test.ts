import { expect, test } from "vitest";
import { devicesIn } from "../../sim/devices.ts";
import { asking, claim, devicesOf, gpuNodes, node } from "./devices.fixture.ts";
import { sharing, tenant } from "./sharing.fixture.ts";
import { cpus, GPU, gpus, ms, nodes, Stage, times } from "./stage.fixture.ts";

// Each of these was first met in a fault trial.

test("a fence that lands late takes no devices from the pod's next placement", async () => {
  const stage = new Stage(gpuNodes(2, 1));
  const { cluster } = stage;
  const [fence, bind] = [cluster.fence.bind(cluster), cluster.bind.bind(cluster)];
  let late = undefined as Parameters<typeof fence> | undefined;
  cluster.fence = async (...request) => {
    if (late) return fence(...request);
    late = request;
    return { result: "unknown", cause: "timed out" };
  };
  cluster.bind = async (pod, _version, ...rest) => {
    if (!late) return { result: "refused", cause: "refused by a webhook" };
    await fence(...late);
    return bind(pod, `${cluster.pods.get(pod.uid).version}`, ...rest);
  };
  await stage.job("a", [asking(claim(1))]);
  await stage.pass("1m");
  expect(devicesOf(stage, "a")).toEqual([`${stage.where("a")}/gpu-0`]);
});

test("an elastic gang within its guarantee is safe from its tenant's preemptible work, whatever it has borrowed", async () => {
  const stage = new Stage(nodes(1, { gpu: 4, cpu: 4 }), {
    ...sharing([tenant("default", { guaranteed: { [GPU]: 2 } })]),
    pools: [
      {
        name: "seats",
        type: "seat",
        attributes: {},
        rank: 0,
        headroom: 0,
        source: { kind: "fixed", capacity: 1 },
      },
    ],
  });
  const pools = { once: { seat: 1 }, each: {}, require: {} };
  await stage.job("elastic", times(4, gpus(1)), { size: 1, pools });
  await stage.job("spot", [cpus(1)], { pools, priority: 1, preemptible: true });
  expect([stage.where("elastic").length, stage.jobsThat("evicted")]).toEqual([4, []]);
});

test("a group is promised no borrowed room that it could not take back", async () => {
  const stage = new Stage(nodes(3, { gpu: 1 }), { strategy: "conservative" });
  await stage.job("first", [gpus(1)], { limit: "1h", priority: 1 });
  await stage.job("borrower", [gpus(1)], { limit: "10h", preemptible: true });
  await stage.job("head", times(3, gpus(1)), { limit: "1h", priority: 1 });
  await stage.job("behind", times(2, gpus(1)), { limit: "10m" });
  expect(stage.group("behind").estimate.at).toBeGreaterThanOrEqual(ms("1h"));
});

test("a Job that fails between its stages while Berth is away has not passed its limit", async () => {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  const late = { first: 1, after: "ended", oneByOne: false, lagMs: 0 };
  const job = await stage.job("a", times(2, gpus(1)), { late, limit: "1m", stops: "5m", backoffLimit: 0 });
  stage.crash();
  stage.cluster.stop(job.pods.get(0), "deleted");
  await stage.restart("2m");
  await stage.pass("10m");
  expect(stage.group("a").outcome).toBe("Failed");
});

test("a pod whose binding is refused takes none of the room that is kept for later pods", async () => {
  const stage = new Stage(nodes(3, { gpu: 1 }));
  const refused = new Set();
  stage.cluster.admit = ({ name }) =>
    name === "a-1" && !refused.has(name) && refused.add(name) ? "refused by a webhook" : undefined;
  const late = { first: 2, after: "ready", oneByOne: false, lagMs: ms("10s") };
  stage.plan("a", times(3, gpus(1)), { late }).start();
  await stage.job("behind", [gpus(1)]);
  await stage.pass("30s");
  expect([stage.where("a").length, stage.where("behind")]).toEqual([3, []]);
});

test("too few partitions are told as such, however many ways there are to try them", async () => {
  const counters = Object.fromEntries(Array.from({ length: 16 }, (_, i) => [`card-${i}`, 1]));
  const halves = devicesIn("n0", GPU, 32, (i) => ({ counters: { [`card-${i >> 1}`]: 1 } }));
  const stage = new Stage([node("n0", halves, counters)]);
  await stage.job("a", [asking(claim(17))]);
  expect(stage.group("a").wait.reason).toBe("NeverFits");
  expect(stage.group("a").wait.message).not.toContain("gave up");
});

test("a producer whose consumers are within the guarantee does not trade evictions with a higher priority", async () => {
  const tenants = [tenant("default", { guaranteed: { [GPU]: 1 } }), tenant("other")];
  const stage = new Stage(nodes(1, { gpu: 1, cpu: 4 }), sharing(tenants));
  await stage.job("hybrid", [cpus(1), gpus(1)], { shared: {} });
  stage.plan("urgent", [cpus(4)], { namespace: "other", priority: 1 }).start();
  await stage.pass("1m");
  expect([stage.where("hybrid"), stage.jobsThat("evicted")]).toEqual([["n0"], []]);
});
