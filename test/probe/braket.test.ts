import { describe, expect, test, vi } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../src/core/base/duration.ts";
import type { Report } from "../../src/probe/report.ts";
import { DEVICE_ARN } from "../support/fake-braket.ts";
import { makePod, POD_UID, type Pod, START } from "./pod.ts";

const tags = { "berth-pod-uid": POD_UID };
const at = (position: number) => (report: Report) => report.tasks[0]?.position === position;
const is = (state: string) => (report: Report) => report.tasks[0]?.state === state;
const seen = ({ tasks }: Report) => tasks[0]?.resultUri;

function submit(pod: Pod, count = 1) {
  const tasks = Array.from({ length: count }, () => pod.braket.submit({ tags }));
  pod.record(...tasks.map(({ quantumTaskArn }) => quantumTaskArn));
  return tasks;
}

async function behind(others: number) {
  const pod = await makePod();
  pod.braket.crowd(others);
  return { pod, braket: pod.braket, task: submit(pod)[0]! };
}

function callsOf({ braket }: Pod, name: string, since = 0): number[] {
  return braket.calls.filter(({ operation, at }) => operation === name && at >= since).map(({ at }) => at);
}

describe("a task's place", () => {
  test("is followed from deep in the queue to its result, with no pool", async () => {
    const { pod, braket, task } = await behind(30);
    await pod.start();
    expect(pod.reports[0]).toMatchObject({ tasks: [{ state: "queued" }], settled: false });
    expect((await pod.reported(({ settled }) => settled)).tasks).toEqual([
      {
        id: task.quantumTaskArn,
        state: "queued",
        position: 31,
        resultUri: `s3://amazon-braket-results/${task.outputS3Directory}/results.json`,
      },
    ]);
    braket.advance(30);
    expect((await pod.reported(at(1))).estimateSeconds).toBe(0);
    braket.advance();
    expect((await pod.reported(is("running"), 2 * SECOND)).tasks[0]!.position).toBeUndefined();
    braket.advance();
    await pod.reported(is("completed"), 3 * SECOND);
    const since = pod.clock.now() + 1;
    await pod.clock.pass(MINUTE);
    expect(callsOf(pod, "GetQuantumTask", since)).toEqual([]);
    expect(callsOf(pod, "SearchQuantumTasks")).toEqual([]);
  });

  test.each([
    [50, 6],
    [1, 60],
  ])("behind %i others is asked for %i times a minute", async (others, looks) => {
    const { pod } = await behind(others);
    await pod.start();
    await pod.clock.pass(MINUTE + SECOND);
    expect(callsOf(pod, "GetQuantumTask", START + SECOND + 1)).toHaveLength(looks);
  });

  test("counts the Priority queue ahead of a Normal task, and not the other way", async () => {
    const { pod, braket } = await behind(0);
    braket.crowd(3, "Priority");
    pod.record(braket.submit({ priority: "Priority" }).quantumTaskArn);
    await pod.start();
    const { tasks } = await pod.reported(({ settled }) => settled);
    expect(tasks.map(({ position }) => position)).toEqual([5, 4]);
  });

  test("is 2001 past the cap, where no estimate can be made", async () => {
    const { pod, braket } = await behind(2010);
    await pod.start();
    expect((await pod.reported(at(2001))).estimateSeconds).toBeUndefined();
    braket.advance(20);
    expect((await pod.reported(at(1991))).estimateSeconds).toBeGreaterThan(0);
  });

  test.each([
    ["CREATED", "queued"],
    ["CANCELLING", "queued"],
    ["CANCELLED", "cancelled"],
    ["FAILED", "failed"],
  ] as const)("is not given for a task that is %s, and so %s", async (status, state) => {
    const { pod, task } = await behind(0);
    task.status = status;
    await pod.start();
    const { tasks, estimateSeconds } = await pod.reported(seen);
    expect([tasks[0]!.state, tasks[0]!.position, estimateSeconds]).toEqual([state, undefined, undefined]);
  });

  test("is not given if the device cannot be read, but the task is seen to run", async () => {
    const { pod, braket } = await behind(0);
    braket.denied = ["GetDevice"];
    await pod.start();
    expect((await pod.reported(seen)).tasks[0]!.position).toBeUndefined();
    expect(pod.log).toContain("GetDevice failed (AccessDeniedException)");
    braket.advance();
    await pod.reported(is("running"));
  });

  test.each(["BRAKET_ENDPOINT", "AWS_ENDPOINT_URL_BRAKET"])("is asked of %s if that is set", async (name) => {
    const { pod, braket } = await behind(0);
    vi.stubEnv("AWS_ENDPOINT_URL", pod.ibm.env.IAM_URL);
    vi.stubEnv(name, braket.url);
    await pod.start({ [name]: braket.url });
    expect((await pod.reported(seen)).tasks[0]!.position).toBe(1);
  });
});

describe("the estimate", () => {
  async function drain(pod: Pod, steps: number, eachMs: number): Promise<void> {
    for (let step = 0; step < steps; step++) {
      await pod.clock.pass(eachMs);
      pod.braket.advance();
    }
  }

  test("follows the pace of the queue", async () => {
    const { pod } = await behind(40);
    await pod.start();
    await drain(pod, 20, 10 * SECOND);
    const { estimateSeconds } = await pod.reported(at(21));
    expect(estimateSeconds).toBeGreaterThan(140);
    expect(estimateSeconds).toBeLessThan(240);
  });

  test("is the time until the window opens for a task that is first in line, which has no position", async () => {
    const { pod, braket } = await behind(0);
    braket.windows = [{ executionDay: "Weekdays", windowStartHour: "12:01", windowEndHour: "15:00" }];
    await pod.start();
    const { tasks, estimateSeconds } = await pod.reported(seen);
    expect(tasks[0]!.position).toBeUndefined();
    expect(estimateSeconds).toBeCloseTo(60, -1);
    await pod.reported(at(1), 75 * SECOND);
    expect(pod.clock.now()).toBeGreaterThanOrEqual(START + MINUTE);
  });

  test("includes a pause, which is not taken for a slow queue", async () => {
    const { pod, braket } = await behind(10);
    const estimatedEndAt = new Date(START + HOUR).toISOString();
    braket.device = { deviceStatus: "PAUSED", deviceStatusReason: { reason: "MAINTENANCE", estimatedEndAt } };
    await pod.start();
    const first = await pod.reported(seen);
    expect(first.tasks[0]!.position).toBeUndefined();
    await pod.clock.pass(3 * MINUTE);
    braket.device = { deviceStatus: "ONLINE" };
    const resumed = await pod.reported(at(11), 45 * SECOND);
    expect(first.estimateSeconds! - resumed.estimateSeconds!).toBeCloseTo(3600, -1);
  });

  test("is absent, like the position, once the device goes offline", async () => {
    const { pod, braket } = await behind(0);
    await pod.start();
    await pod.reported(at(1));
    braket.device = { deviceStatus: "OFFLINE" };
    const report = await pod.reported(({ tasks }) => !tasks[0]!.position, 4 * SECOND);
    expect(report.estimateSeconds).toBeUndefined();
  });
});

describe("many tasks", () => {
  test("a batch of 100 is unsettled while it grows, and is followed within the rate limits", async () => {
    const pod = await makePod();
    pod.braket.crowd(20);
    await pod.start();
    for (let second = 0; second < 10; second++) {
      submit(pod, 10);
      await pod.clock.pass(SECOND);
    }
    expect(pod.reports.filter(({ tasks, settled }) => tasks.length > 0 && settled)).toEqual([]);
    const { tasks } = await pod.reported(({ tasks, settled }) => settled && tasks.every((it) => it.position));
    expect(tasks.map(({ position }) => position)).toEqual(Array.from({ length: 100 }, (_, i) => 21 + i));

    pod.braket.advance(119);
    const isDue = ({ state, position }: Report["tasks"][0]) => state !== "queued" || position === 1;
    await pod.reported(({ tasks }) => tasks.every(isDue), 25 * SECOND);
    const busiest = (times: number[]) =>
      Math.max(...times.map((from) => times.filter((time) => time >= from && time < from + SECOND).length));
    expect(busiest(callsOf(pod, "GetQuantumTask"))).toBe(10);
    expect(busiest(callsOf(pod, "GetDevice"))).toBe(1);
  });

  test("a loop's tasks are all listed, in order", async () => {
    const pod = await makePod();
    await pod.start();
    for (let turn = 1; turn <= 10; turn++) {
      submit(pod);
      pod.braket.advance(2);
      await pod.reported(({ tasks }) => tasks[turn - 1]?.state === "completed", 3 * SECOND);
    }
    expect(pod.last.tasks.map(({ id }) => id)).toEqual(pod.braket.tasks.map((it) => it.quantumTaskArn));
    expect(callsOf(pod, "GetQuantumTask")).toHaveLength(10);
  });
});

describe("trouble", () => {
  test.each([500, 429] as const)("status %i is an outage, which is waited out gently", async (status) => {
    const { pod, braket } = await behind(0);
    submit(pod, 19);
    await pod.start();
    await pod.reported(({ tasks }) => tasks.every(({ position }) => position));
    braket.failWith = status;
    const failing = await pod.reported(({ problem }) => problem);
    expect(failing.problem!.kind).toBe("outage");
    expect(failing.tasks[0]).toMatchObject({ state: "queued", resultUri: expect.any(String) });
    expect(failing.tasks[0]!.position).toBeUndefined();

    const since = pod.clock.now() + 1;
    await pod.clock.pass(2 * MINUTE);
    expect(callsOf(pod, "GetQuantumTask", since).length).toBeLessThanOrEqual(12);
    braket.failWith = undefined;
    expect((await pod.reported(({ problem }) => !problem, 35 * SECOND)).tasks[0]!.position).toBe(1);
  });

  test("an endpoint that is down is an outage", async () => {
    const { pod, braket } = await behind(0);
    braket.close();
    await pod.start();
    expect((await pod.reported(({ problem }) => problem)).problem).toEqual({
      kind: "outage",
      message: "Braket's GetQuantumTask failed (ECONNREFUSED)",
    });
  });

  test.each([
    ["wrong", "AKIAWRONGKEY", "UnrecognizedClientException"],
    ["missing", undefined, "CredentialsProviderError"],
  ])("%s credentials are named, and never quoted", async (_, key, code) => {
    const { pod } = await behind(0);
    vi.stubEnv("AWS_ACCESS_KEY_ID", key);
    await pod.start();
    expect((await pod.reported(({ problem }) => problem)).problem).toEqual({
      kind: "credentials",
      message: `Braket's GetQuantumTask failed (${code})`,
    });
    expect(pod.log).not.toMatch(/AKIA|dummy/);
  });

  test("a task that Braket does not know is a problem after a while, and delays no other", async () => {
    const { pod, braket } = await behind(3);
    pod.record("arn:aws:braket:eu-north-1:123456789012:quantum-task/00000000-0000-0000-0000-000000000000");
    await pod.start();
    expect((await pod.reported(({ problem }) => problem, MINUTE)).problem!.kind).toBe("unknown-task");
    expect(pod.clock.now()).toBeGreaterThanOrEqual(START + 30 * SECOND);
    braket.advance(3);
    await pod.reported(at(1), 5 * SECOND);
  });

  test("a restarted probe finds its tasks again, and is unsettled at first", async () => {
    const { pod, braket } = await behind(1);
    submit(pod);
    await pod.start();
    await pod.reported(({ settled }) => settled);
    braket.advance(3);
    await pod.start();
    expect(pod.last.settled).toBe(false);
    const { tasks } = await pod.reported(({ settled }) => settled);
    expect(tasks.map(({ state }) => state)).toEqual(["completed", "running"]);
  });
});

describe("the search by tag", () => {
  test("finds the pod's tasks, oldest first, among pages of others, even after a restart", async () => {
    const pod = await makePod();
    const first = pod.braket.submit({ tags });
    for (let i = 0; i < 150; i++) pod.braket.submit({ tags: { "berth-pod-uid": "another" } });
    await pod.clock.pass(HOUR);
    const second = pod.braket.submit({ tags });
    await pod.start({ BERTH_ARN: DEVICE_ARN, BERTH_REGION: "" });
    const { tasks } = await pod.reported(({ tasks, settled }) => tasks.length > 0 && settled, 20 * SECOND);
    expect(tasks.map(({ id, position }) => [id, position])).toEqual([
      [first.quantumTaskArn, 1],
      [second.quantumTaskArn, 152],
    ]);
  });

  test("covers every region with no pool, and comes before the final report", async () => {
    const pod = await makePod();
    await pod.start(pod.braket.env);
    const task = pod.braket.submit({
      tags,
      deviceArn: "arn:aws:braket:us-west-1::device/qpu/rigetti/Ankaa-3",
    });
    pod.berth.producerExited = true;
    const { tasks } = await pod.reported(({ final }) => final, 9 * SECOND);
    expect(tasks).toMatchObject([{ id: task.quantumTaskArn, resultUri: expect.any(String) }]);
  });

  test("may be denied without harm, until it is the last hope", async () => {
    const pod = await makePod();
    pod.braket.denied = ["SearchQuantumTasks"];
    await pod.start({ BERTH_VENDOR: "amazon", BERTH_REGION: "eu-north-1" });
    await pod.clock.pass(MINUTE);
    expect(callsOf(pod, "SearchQuantumTasks")).toHaveLength(2);
    expect(pod.reports.filter(({ problem }) => problem)).toEqual([]);
    pod.berth.producerExited = true;
    expect(await pod.reported(({ final }) => final)).toMatchObject({
      tasks: [],
      problem: { kind: "credentials" },
    });
  });

  test("holds the final report back through a short outage, but not for ever", async () => {
    const pod = await makePod();
    pod.braket.failWith = 500;
    pod.berth.producerExited = true;
    await pod.start({ BERTH_ARN: DEVICE_ARN });
    expect((await pod.reported(({ final }) => final, 3 * MINUTE)).problem!.kind).toBe("outage");
    expect(pod.clock.now()).toBeGreaterThanOrEqual(START + 2 * MINUTE);
  });
});

test("a task that is found by its tag first still gets the submission that the hook notes", async () => {
  const pod = await makePod();
  const { quantumTaskArn } = pod.braket.submit({ tags: { "berth-pod-uid": POD_UID } });
  await pod.start({ BERTH_ARN: DEVICE_ARN });
  await pod.reported(({ tasks }) => tasks.length, MINUTE);
  const submission = "braket.0123456789abcdef";
  pod.note(quantumTaskArn, submission);
  expect((await pod.reported(({ tasks }) => tasks[0]!.submission)).tasks).toMatchObject([{ submission }]);
});
