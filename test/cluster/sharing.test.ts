import { writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import { pino } from "pino";
import { beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import type { TenantList } from "../../src/api/accounting-schemas.ts";
import { checkAll } from "../../src/cli/commands/doctor-run.ts";
import { HOUR, MINUTE, SECOND } from "../../src/core/base/duration.ts";
import { KubeCluster } from "../../src/kube/cluster.ts";
import { Berth } from "../support/berth.ts";
import { GPU, job, pod, type Shape } from "../support/manifests.ts";
import { JOBS, PODS, useLastingSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

const site = useLastingSite();

/** Each test has a flavor to itself, with this many nodes. */
const NODES = { notice: 2, spare: 3, h100: 2, t4: 2, metered: 2 };
const TEAM = {
  name: "team",
  parent: "lab",
  namespaces: ["default"],
  budget: { per: "quarter", hours: { [`${GPU}@metered`]: 10 } },
};
const CONFIG = {
  longestNotice: "8s",
  flavors: [...Object.keys(NODES), "absent"].map((name) => ({ name, nodeSelector: { model: name } })),
  tenants: [
    { name: "lab", limit: { [`${GPU}@h100`]: 8 } },
    TEAM,
    { name: "greedy", namespaces: ["greedy"], guaranteed: { [`${GPU}@t4`]: 17 } },
  ],
};
const WARNINGS = [
  "no node has the flavor absent",
  `the guarantees of all tenants add up to 17 of ${GPU}@t4, but the cluster has 16`,
];

let berth: Berth;
beforeAll(async () => {
  for (const [model, count] of Object.entries(NODES))
    await site.addNodes(count, { prefix: model, labels: { model } });
  await site.create({
    apiVersion: "scheduling.k8s.io/v1",
    kind: "PriorityClass",
    metadata: { name: "urgent" },
    value: 9,
  });
  berth = await Berth.start(site.plane, { config: CONFIG });
  return () => berth.stop();
}, 120_000);

function on(models: string[], { spec, ...shape }: Shape = {}): Shape {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: "model", operator: "In", values: models }] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  return { gpus: 8, ...shape, spec: { affinity: { nodeAffinity }, ...spec } };
}

const tenants = () => berth.get<TenantList>("/v1/tenants");

describe.concurrent("on a shared cluster", () => {
  test("a victim is told of its end, gets no more notice than the cap, and its Job loses no retry", async () => {
    const annotations = { "berth.dev/notice": "30m", "sandbox.berth.dev/stop-takes": "1h" };
    await site.create(
      job("victim", 2, on(["notice"], { annotations, spec: { terminationGracePeriodSeconds: 3600 } })),
    );
    await site.running("victim", 2);
    await site.create(pod("urgent", on(["notice"], { spec: { priorityClassName: "urgent" } })));

    const leaving = async () =>
      (await site.pods("victim")).filter(({ metadata }) => metadata.deletionGracePeriodSeconds === 8);
    const victims = await waitFor("the notice", leaving, { until: (all: V1Pod[]) => all.length === 2 });
    for (const { metadata } of victims) {
      expect(metadata.annotations["berth.dev/notice-given"]).toBe("8s");
      expect(Date.parse(metadata.annotations["berth.dev/ends-at"])).toBeLessThanOrEqual(
        new Date(metadata.deletionTimestamp).getTime() + SECOND,
      );
    }
    await site.running("urgent", 1);
    await site.finish("urgent");
    await berth.group("victim", { state: "running", attempt: 2 });
    expect((await site.client.get(`${JOBS}/victim`)).status.failed ?? 0).toBe(0);
  });

  test("an eviction with notice shortens a deletion that has begun, and tells the pod its true end", async () => {
    const annotations = { "sandbox.berth.dev/stop-takes": "1h" };
    const spec = { schedulerName: "other", nodeName: "t4-1", terminationGracePeriodSeconds: 3600 };
    await site.create(pod("leaving", { annotations, spec }));
    const [{ metadata }] = await site.running("leaving", 1);
    await site.client.delete(`${PODS}/leaving`);
    await sleep(2 * SECOND);

    const cluster = new KubeCluster(site.client, ["berth"], pino({ level: "silent" }));
    const victim = { ...metadata, marks: { noticeMs: HOUR }, role: {} };
    expect(await cluster.evict(victim, 10 * MINUTE)).toEqual({ result: "done" });
    const [{ metadata: after }] = await site.pods("leaving");
    expect([after.deletionGracePeriodSeconds, after.annotations["berth.dev/ends-at"]]).toEqual([
      600,
      after.deletionTimestamp,
    ]);
  });

  test("a spare is kept from other work, and takes the replacement of a pod whose node is lost", async () => {
    const annotations = { "berth.dev/spares": "1" };
    await site.create(job("long", 2, on(["spare"], { annotations }), { backoffLimit: 1 }));
    const [lost] = await site.running("long", 2);
    expect((await berth.group("long")).spares).toEqual({ wanted: 1, kept: 1 });
    await site.create(pod("other", on(["spare"])));
    await berth.group("other", { state: "queued" });

    await site.client.delete(`/api/v1/nodes/${lost.spec.nodeName}`);
    await site.client.delete(`${PODS}/${lost.metadata.name}`, { gracePeriodSeconds: 0 });
    await berth.recalls("long", /has taken the spare on spare-/);
    await site.running("long", 2);
    expect(await berth.group("long", { state: "running" })).toMatchObject({
      attempt: 1,
      spares: { wanted: 1, kept: 0 },
      reason: null,
      estimatedStart: null,
    });
    expect(await site.nodesOf("other")).toEqual([]);
  });

  test("a parent's limit on one flavor sends work to another, and holds back what will take no other", async () => {
    await site.create(pod("first", on(["h100"])));
    await site.running("first", 1);
    await site.create(pod("second", on(["h100", "t4"])));
    expect((await site.running("second", 1))[0].spec.nodeName).toMatch(/^t4-/);
    await site.create(pod("pinned", on(["h100"])));
    await site.told("pinned", "OverQuota", /Tenant lab may have 8 of nvidia.com\/gpu@h100/);
    await site.finish("first");
    await site.running("pinned", 1);
  });

  test("a budget wants a time limit that fits, and gets back what a group leaves unused", async () => {
    await site.create(pod("open-ended", on(["metered"])), pod("early", on(["metered"], { limit: "1h" })));
    await site.told("open-ended", "OverBudget", /needs a time limit/);
    await site.running("early", 1);
    await site.create(pod("late", on(["metered"], { limit: "1h" })));
    await site.told("late", "OverBudget", /It has 2 left .* renews at/);
    expect((await berth.ask("usage")).output).toMatch(/nvidia.com\/gpu@metered +8 .* 10\/quarter +2\b/);
    await site.finish("early");
    await site.running("late", 1);
  });
});

test("the log, the API and the doctor name what cannot be met", async () => {
  for (const warning of WARNINGS) await berth.process.said(new RegExp(warning));
  expect((await tenants()).warnings).toEqual(WARNINGS);
  const checks = await checkAll({
    kubeconfig: site.plane.kubeconfig,
    config: berth.configFile,
    server: berth.url,
  });
  const warned = checks.filter(({ check, result }) => check === "cluster" && result === "warning");
  expect(warned.map(({ message }) => message)).toEqual(WARNINGS);
});

test("a reload with a loop is refused by its key, and the old tree stays", async () => {
  await writeFile(
    berth.configFile,
    stringify({ ...CONFIG, tenants: [{ name: "lab", parent: "team" }, TEAM] }),
  );
  berth.process.signal("SIGHUP");
  await berth.process.said(
    /the old config stays: .*tenants\.0\.parent: makes a loop: lab under team under lab/,
  );
  expect((await tenants()).tenants.map(({ name, parent }) => [name, parent])).toEqual([
    ["lab", null],
    ["team", "lab"],
    ["greedy", null],
  ]);
});
