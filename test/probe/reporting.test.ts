import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { MINUTE, SECOND } from "../../src/core/base/duration.ts";
import { serve } from "../../src/kube/client/loopback.fixture.ts";
import { makePod, type Pod, START } from "./pod.ts";

const RUNNING = { BERTH_PROBE_COMMAND: JSON.stringify(["echo", '{"state": "running"}']) };

function gaps({ reports }: Pod): number[] {
  return reports.slice(1).map(({ at }, i) => (at - reports[i]!.at) / SECOND);
}

describe("reports", () => {
  test("come from the start, with the token of the moment, until Berth says done and the application has ended", async () => {
    const pod = await makePod();
    await pod.start();
    expect(pod.reports).toEqual([
      { tasks: [], settled: true, signalled: false, at: START, token: "Bearer first-token" },
    ]);
    pod.folder.write("token", "second-token");
    await pod.clock.pass(15 * SECOND);
    expect([gaps(pod), pod.last.token, pod.running]).toEqual([[5, 5, 5], "Bearer second-token", true]);
    pod.berth.done = true;
    await pod.clock.pass(6 * SECOND);
    pod.record(pod.braket.submit().quantumTaskArn);
    await pod.reported(({ tasks }) => tasks.length === 1);
    pod.berth.producerExited = true;
    await pod.clock.pass(6 * SECOND);
    expect(pod.running).toBe(false);
  });

  test("go on while a vendor does not answer", async () => {
    const pod = await makePod();
    const silent = await serve();
    await pod.start({ BRAKET_ENDPOINT: silent.url });
    pod.record(pod.braket.submit().quantumTaskArn);
    // Once its request has left, the asking loop sleeps no more, and time must not wait for it.
    const asked = silent.next().then(() => (pod.clock.loops = 2));
    await Promise.all([asked, pod.clock.pass(MINUTE)]);
    expect(Math.max(...gaps(pod))).toBe(5);
    expect(pod.last.at).toBeGreaterThan(START + 50 * SECOND);
  });

  test.each([500, 401, 400])("are tried again for as long as Berth answers %i", async (status) => {
    const pod = await makePod();
    pod.berth.status = status;
    await pod.start();
    await pod.clock.pass(3 * MINUTE);
    expect(gaps(pod).slice(0, 6)).toEqual([1, 2, 4, 8, 8, 8]);
    expect(pod.running).toBe(true);
    expect(pod.log).not.toContain("first-token");
  });

  test("survive a token file that is missing for a time", async () => {
    const pod = await makePod();
    rmSync(pod.env.BERTH_REPORT_TOKEN_FILE);
    await pod.start();
    expect(pod.log).toContain("cannot report to Berth (ENOENT)");
    pod.folder.write("token", "late");
    expect(await pod.reported(Boolean)).toMatchObject({ token: "Bearer late" });
  });

  test.each([403, 404, 410])("end after two unbroken minutes of %i", async (status) => {
    const pod = await makePod();
    await pod.start();
    for (const [now, ms] of [
      [status, 90 * SECOND],
      [503, 10 * SECOND],
      [status, 115 * SECOND],
    ] as const) {
      pod.berth.status = now;
      await pod.clock.pass(ms);
    }
    expect(pod.running).toBe(true);
    await pod.clock.pass(25 * SECOND);
    expect(pod.running).toBe(false);
  });

  test("list the outstanding tasks and the newest, past a thousand", async () => {
    const pod = await makePod();
    const oldest = pod.braket.submit().quantumTaskArn;
    pod.braket.instant = true;
    const done = Array.from({ length: 10 }, () => pod.braket.submit().quantumTaskArn);
    pod.record(oldest, ...done);
    await pod.start();
    await pod.reported(({ tasks }) => tasks.every(({ resultUri }) => resultUri));
    pod.braket.instant = false;
    const fresh = Array.from({ length: 996 }, () => pod.braket.submit().quantumTaskArn);
    pod.record(...fresh);
    const { tasks, omitted } = await pod.reported(({ omitted }) => omitted);
    expect([tasks.map(({ id }) => id), omitted]).toEqual([[oldest, ...done.slice(-3), ...fresh], 7]);
  });
});

describe("the volume", () => {
  test("a signal comes with the result of the task just before it, and is not taken back", async () => {
    const pod = await makePod();
    await pod.start();
    pod.record(...Array.from({ length: 50 }, () => pod.braket.submit().quantumTaskArn));
    const signal = pod.folder.write("signal", "");
    const { tasks } = await pod.reported(({ signalled }) => signalled, 2 * SECOND);
    expect([tasks.length, tasks.at(-1)!.resultUri]).toEqual([50, expect.stringMatching(/^s3:/)]);
    rmSync(signal);
    expect((await pod.reported(Boolean)).signalled).toBe(true);
  });

  test("a signal is not held back by a vendor that is down", async () => {
    const pod = await makePod();
    pod.braket.failWith = 500;
    pod.record(pod.braket.submit().quantumTaskArn);
    pod.folder.write("signal", "");
    await pod.start();
    expect((await pod.reported(({ signalled }) => signalled, 2 * SECOND)).problem!.kind).toBe("outage");
  });

  test("an ARN needs no newline, but is never taken in part", async () => {
    const pod = await makePod();
    const arn = pod.braket.submit().quantumTaskArn;
    pod.append(arn.slice(0, -1));
    await pod.start();
    await pod.clock.pass(10 * SECOND);
    expect(pod.last).toMatchObject({ tasks: [], settled: false });
    pod.append(arn.slice(-1));
    expect((await pod.reported(({ settled }) => settled)).tasks).toMatchObject([{ id: arn, position: 1 }]);
  });

  test("an id of unknown form waits for its newline, or for the producer's exit", async () => {
    const pod = await makePod();
    pod.append("4711\n47");
    await pod.start(RUNNING);
    expect(await pod.reported(({ problem }) => problem, MINUTE)).toMatchObject({
      tasks: [{ id: "4711" }],
      settled: false,
      problem: { message: "line 2 of the tasks file needs a newline" },
    });
    pod.append("12");
    pod.berth.producerExited = true;
    expect((await pod.reported(({ final }) => final)).tasks.map(({ id }) => id)).toEqual(["4711", "4712"]);
  });

  test("a line that is no id is named but not quoted, and releases nobody", async () => {
    const pod = await makePod();
    pod.record("4711", "Submitted batch job 4712");
    await pod.start(RUNNING);
    await pod.clock.pass(10 * SECOND);
    expect(pod.last).toMatchObject({
      settled: false,
      problem: { message: expect.stringMatching(/^line 2 /) },
    });
    expect(pod.log).not.toContain("Submitted");
  });

  test("a producer that exits with no task gets a final, empty list", async () => {
    const pod = await makePod();
    pod.berth.producerExited = true;
    await pod.start();
    expect(pod.last.final).toBeUndefined();
    expect(await pod.reported(({ final }) => final, 2 * SECOND)).toMatchObject({ tasks: [], settled: true });
  });
});
