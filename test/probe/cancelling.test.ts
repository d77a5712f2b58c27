import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MINUTE, SECOND } from "../../src/core/base/duration.ts";
import type { Report } from "../../src/probe/report.ts";
import { makePod, POD_UID, START } from "./pod.ts";
import { podWithVendors, VENDORS } from "./vendors.ts";

const obeyed = ({ uncancelled }: Report) => uncancelled;
const earlier = (...tasks: { id: string; submission: string }[]) => ({
  BERTH_EARLIER_TASKS: tasks.map(({ id, submission }) => `${submission}=${id}`).join(","),
});

describe("an order to cancel", () => {
  test.each(VENDORS)("takes what waits at %s, and leaves what runs", async (vendor, running, cancelled) => {
    const { pod, env, own, submit } = await podWithVendors();
    const tasks = [own(vendor), own(vendor), submit(vendor), submit(vendor)] as const;
    await pod.start({ ...env, ...earlier(tasks[2], tasks[3]) });
    const before = await pod.reported(({ settled }) => settled);
    expect([before.tasks.length, before.uncancelled]).toEqual([2, undefined]);
    // Since the probe's last look.
    tasks[1].job.status = tasks[3].job.status = running;
    pod.berth.cancel = true;
    expect((await pod.reported(obeyed)).uncancelled).toEqual([]);
    expect(tasks.map(({ job }) => job.status)).toEqual([cancelled, running, cancelled, running]);
    expect([pod.running, existsSync(join(pod.folder.path, "cancelled"))]).toEqual([true, true]);
  });

  test("covers a task that is written later, one that has only a tag, and an earlier one without a hook", async () => {
    const pod = await makePod();
    const tasks = [pod.braket.submit({ tags: { "berth-pod-uid": POD_UID } }), pod.braket.submit()];
    pod.berth.cancel = true;
    await pod.start({ ...pod.braket.env, BERTH_EARLIER_TASKS: `-=${tasks[1]!.quantumTaskArn}` });
    await pod.reported(obeyed);
    expect(tasks.map(({ status }) => status)).toEqual(["CANCELLED", "CANCELLED"]);
    const late = pod.braket.submit();
    pod.record(late.quantumTaskArn);
    await pod.clock.pass(2 * SECOND);
    expect([late.status, pod.last.uncancelled]).toEqual(["CANCELLED", []]);
  });

  test("outlasts a short outage, names its tasks in a long one, and goes on trying", async () => {
    const { pod, fakes, env, own } = await podWithVendors();
    const [short, long] = [own("iqm"), own("ionq")];
    fakes.iqm.failWith = fakes.ionq.failWith = 503;
    pod.berth.cancel = true;
    await pod.start(env);
    await pod.clock.pass(3 * SECOND);
    fakes.iqm.failWith = undefined;
    await pod.reported(obeyed);
    expect([pod.reports.find(obeyed)!.uncancelled, short.job.status]).toEqual([[long.id], "cancelled"]);
    fakes.ionq.failWith = undefined;
    await pod.reported(({ uncancelled }) => uncancelled?.length === 0, MINUTE);
    expect(long.job.status).toBe("canceled");
  });

  test("names at once a task that it may not cancel, but not one that is being cancelled", async () => {
    const pod = await makePod();
    const [denied, cancelling] = [pod.braket.submit(), pod.braket.submit()];
    cancelling.status = "CANCELLING";
    pod.braket.denied = ["CancelQuantumTask"];
    pod.record(denied.quantumTaskArn, cancelling.quantumTaskArn);
    pod.berth.cancel = true;
    await pod.start();
    expect((await pod.reported(obeyed, 2 * SECOND)).uncancelled).toEqual([denied.quantumTaskArn]);
  });

  test.each([true, false])("runs BERTH_CANCEL_COMMAND (set: %s)", async (set) => {
    const pod = await makePod();
    const file = pod.folder.write("scancel", "");
    const cancel = JSON.stringify(["/bin/sh", "-c", `echo "$BERTH_TASK_ID" >> ${file}`]);
    pod.record("4711");
    pod.berth.cancel = true;
    await pod.start({
      BERTH_PROBE_COMMAND: JSON.stringify(["echo", '{"state": "queued"}']),
      BERTH_CANCEL_COMMAND: set ? cancel : "",
    });
    const { uncancelled } = await pod.reported(obeyed);
    expect([uncancelled, readFileSync(file, "utf8")]).toEqual(set ? [[], "4711\n"] : [["4711"], ""]);
  });

  test("is carried out even if the same reply says done", async () => {
    const { pod, env, own } = await podWithVendors();
    const { job } = own("iqm");
    Object.assign(pod.berth, { cancel: true, done: true });
    await pod.start(env);
    await pod.clock.pass(3 * SECOND);
    expect([job.status, pod.last.uncancelled, pod.running]).toEqual(["cancelled", [], false]);
  });
});

describe("SIGTERM", () => {
  test("brings a report at once, and without an order every task stays in line", async () => {
    const { pod, env, own, submit } = await podWithVendors();
    const old = submit("iqm");
    await pod.start({ ...env, ...earlier(old) });
    const { id, job } = own("iqm");
    pod.berth.producerExited = true;
    await pod.terminate();
    expect(pod.last).toMatchObject({ at: START, tasks: [{ id }] });
    expect([job.status, old.job.status, pod.clock.now()]).toEqual(["waiting", "waiting", START]);
    expect(existsSync(join(pod.folder.path, "done"))).toBe(false);
  });

  test("leaves time to obey an order, even if Berth misses the first report", async () => {
    const { pod, env, own } = await podWithVendors();
    const tasks = Array.from({ length: 25 }, () => own("iqm"));
    await pod.start(env);
    Object.assign(pod.berth, { cancel: true, status: 503 });
    Object.defineProperty(pod.berth, "status", { get: () => (pod.clock.now() === START ? 503 : 200) });
    await pod.terminate();
    expect(tasks.filter(({ job }) => job.status !== "cancelled")).toEqual([]);
    expect(pod.last.uncancelled).toEqual([]);
    expect(pod.clock.now() - START).toBeLessThan(5 * SECOND);
  });

  test.each(["the vendor", "Berth"])("ends it within the grace period while %s is down", async (down) => {
    const { pod, fakes, env, own } = await podWithVendors();
    const { id } = own("iqm");
    await pod.start(env);
    fakes.iqm.failWith = 503;
    Object.assign(pod.berth, { cancel: true, status: down === "Berth" ? 503 : 200 });
    await pod.terminate();
    expect(pod.last.uncancelled).toEqual(down === "Berth" ? undefined : [id]);
    expect(pod.clock.now() - START).toBeLessThan(10 * SECOND);
  });
});

test.each([false, true])(
  "an earlier task that nobody adopts is cancelled at the end (done: %s)",
  async (done) => {
    const { pod, env, own, submit } = await podWithVendors();
    const [adopted, left] = [own("iqm"), submit("iqm")];
    await pod.start({ ...env, ...earlier(adopted, left) });
    await pod.clock.pass(10 * SECOND);
    expect([pod.last.tasks.map(({ id }) => id), left.job.status]).toEqual([[adopted.id], "waiting"]);
    Object.assign(pod.berth, { producerExited: true, done });
    await pod.clock.pass(10 * SECOND);
    expect([adopted.job.status, left.job.status, pod.running]).toEqual(["waiting", "cancelled", !done]);
    expect(pod.reports.filter(obeyed)).toEqual([]);
  },
);

test.each([
  ["the application ends", { producerExited: true }, "cancelled"],
  ["the application fails, with a retry left", { producerExited: true, keep: true }, "waiting"],
  ["the application fails for good", { producerExited: true, done: false, cancel: true }, "cancelled"],
  ["Berth forgets the pod", { status: 404 }, "waiting"],
  ["Berth has long been down", { status: 503 }, "waiting"],
])("a probe that is done stays for an earlier task until %s", async (_, end, status) => {
  const { pod, env, submit } = await podWithVendors();
  const left = submit("iqm");
  pod.berth.done = true;
  await pod.start({ ...env, ...earlier(left) });
  await pod.clock.pass(10 * SECOND);
  expect([pod.running, left.job.status]).toEqual([true, "waiting"]);
  Object.assign(pod.berth, end);
  await pod.clock.pass(3 * MINUTE);
  expect([pod.running, left.job.status]).toEqual([false, status]);
});
