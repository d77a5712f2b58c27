import { readFileSync } from "node:fs";
import { Registry } from "prom-client";
import { expect, test } from "vitest";
import { engineApi, gpuNode } from "../../test/support/engine-api.ts";
import { memoryApi, view } from "../../test/support/memory-api.ts";
import { HOUR, SECOND } from "../core/base/duration.ts";
import type { Notice } from "../engine/ports/view.ts";
import { NO_AUTOSCALER } from "../kube/scale-up/status.ts";
import { Metrics } from "./metrics.ts";
import { measureWaits } from "./waits.ts";

test("a scrape shows capacity, the line and pools, and no name that a tenant chose", async () => {
  const config = { pools: [{ name: "garnet", type: "qpu", capacity: 4 }] };
  const { app, submit } = await engineApi([gpuNode("a")], { config });
  await submit("secret-1", [6], { namespace: "secret", limitMs: HOUR });
  await submit("secret-2", [8], { namespace: "secret" });
  const { body, headers } = await app.inject("/metrics");
  expect(headers["content-type"]).toMatch(/^text\/plain/);
  expect(body).not.toContain("secret");
  expect(body.split("\n")).toEqual(
    expect.arrayContaining([
      "berth_ready 1",
      'berth_capacity{resource="nvidia.com/gpu",state="used"} 6',
      'berth_capacity{resource="nvidia.com/gpu",state="reserved"} 2',
      'berth_capacity{resource="cpu",state="free"} 64',
      'berth_waiting_groups{reason="Resources"} 1',
      'berth_scale_up_groups{state="wanted"} 1',
      'berth_pool_units{pool="garnet",state="free"} 4',
      "berth_wait_seconds_count 1",
    ]),
  );
});

test("every outcome has a series before any group has had it", async () => {
  const { body } = await (await engineApi([])).app.inject("/metrics");
  for (const outcome of ["Cancelled", "DependencyFailed"])
    expect(body).toContain(`berth_groups_ended_total{outcome="${outcome}"} 0`);
});

test("tasks are counted by pool, and a series goes with its groups", async () => {
  const { queue, capacity, tenants } = memoryApi();
  const metrics = new Metrics({ queue, capacity, tenants, scaleUps: NO_AUTOSCALER });
  queue.line = [7, 3].map((position) => view(position, { progress: { outstanding: 2, position } }));
  for (const { id } of queue.line) queue.grantsOf.set(id, [{ pool: "garnet", type: "qpu" }]);
  expect(await metrics.scrape()).toMatch(/tasks\{pool="garnet"\} 4\n.*position\{pool="garnet"\} 7\n/s);
  queue.line = [];
  expect(await metrics.scrape()).not.toContain("garnet");
});

test("a start is measured against the first estimate, and a requeue is counted by its cause", async () => {
  const registry = new Registry();
  const listener = measureWaits(registry);
  const hear = (fields: object, ...history: Partial<Notice>[]) =>
    listener({ groups: [view(1, { queuedAt: 0, ...fields })], history: history as Notice[], holds: [] });
  hear({ estimate: { at: 60 * SECOND, reserved: true } });
  hear({ estimate: { at: 90 * SECOND, reserved: true } });
  hear({ state: "starting", startedAt: 100 * SECOND }, { groupId: 1, event: "Started" });
  hear({ state: "running", startedAt: 100 * SECOND });
  hear({ state: "provisional" }, { groupId: 1, event: "Requeued", reason: "NodeLost" });
  expect((await registry.metrics()).split("\n")).toEqual(
    expect.arrayContaining([
      "berth_wait_seconds_sum 100",
      'berth_estimate_error_seconds_sum{estimate="reserved",start="late"} 40',
      'berth_requeues_total{cause="NodeLost"} 1',
    ]),
  );
});

test.for(["monitoring/alerts.yaml", "monitoring/grafana-dashboard.json"])(
  "%s names only metrics that exist",
  (path) => {
    const { registry } = new Metrics({ ...memoryApi(), scaleUps: NO_AUTOSCALER });
    const known = registry
      .getMetricsAsArray()
      .flatMap(({ name, type }) =>
        `${type}` === "histogram" ? ["", "_bucket", "_count", "_sum"].map((end) => name + end) : name,
      );
    const named = readFileSync(path, "utf8").match(/\bberth_\w+/g) ?? [];
    expect(named.length).toBeGreaterThan(0);
    expect(named.filter((name) => !known.includes(name))).toEqual([]);
  },
);
