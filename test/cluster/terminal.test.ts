import type { V1Job } from "@kubernetes/client-node";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { Command } from "../support/command.ts";
import { gang, job, type Shape } from "../support/manifests.ts";
import { JOBS, useSite } from "../support/site.ts";
import { playLogs } from "../support/stand-in-logs.ts";
import { waitFor } from "../support/wait-for.ts";

const site = useSite({});
const FAILS = { runFor: "0s", annotations: { "sandbox.berth.dev/exit-code": "1" } };

beforeEach(() => site.addNodes(1));

function berth(...args: string[]): Command {
  const command = new Command(args, { KUBECONFIG: site.plane.kubeconfig, BERTH_SERVER: site.berth.url });
  onTestFinished(async () => void (await command.kill()));
  return command;
}

/** No gang and no array, so each of its pods is a group. */
function plainJob(name: string, shape: Shape, spec = {}): V1Job {
  return job(name, 2, { ...shape, group: undefined }, { completionMode: "NonIndexed", ...spec });
}

async function isGone(name: string): Promise<boolean> {
  const { items } = await site.client.get<{ items: V1Job[] }>(JOBS);
  return !items.some(({ metadata }) => metadata?.name === name) && (await site.pods(name)).length === 0;
}

describe("berth wait", () => {
  test("exits with the outcome of a run that has ended, and does not take it for a new Job's", async () => {
    await site.create(job("again", 1, FAILS));
    await site.berth.group("again", { state: "finished" });
    expect(await berth("wait", "again").exited).toEqual({ code: 2, output: "default/again has failed.\n" });

    await site.kubectl("delete", "job", "again");
    await site.create(job("again", 1, { runFor: "0s" }, { suspend: true }));
    expect(await berth("wait", "again", "--timeout=2s").exited).toMatchObject({ code: 124 });
    await site.client.patch(`${JOBS}/again`, { spec: { suspend: false } });
    expect(await berth("wait", "again").exited).toEqual({
      code: 0,
      output: "default/again has succeeded.\n",
    });
  });

  test("tells a time limit, a failed dependency and an unknown name apart", async () => {
    await site.create(
      job("slow", 1, { limit: "1s" }),
      job("next", 1, { annotations: { "berth.dev/after": "slow" } }),
    );
    const exits = await Promise.all(["slow", "next", "nothing"].map((name) => berth("wait", name).exited));
    expect(exits.map(({ code }) => code)).toEqual([3, 5, 1]);
    expect(exits[2].output).toContain('there is no group "nothing"');
  });
});

describe("a plain Job", () => {
  test("is described, followed and waited for as a whole", async () => {
    await playLogs(site);
    await site.create(plainJob("plain", { runFor: "2s" }, { parallelism: 1, completions: 3 }));
    const [logs, wait] = [berth("logs", "-f", "plain"), berth("wait", "plain")];
    expect((await wait.exited).code).toBe(0);
    expect((await site.pods("plain")).map(({ status }) => status.phase)).toEqual(Array(3).fill("Succeeded"));
    expect((await logs.exited).output.match(/^\[(plain-\w+)\] hello from \1$/gm)).toHaveLength(3);
    const { output } = await berth("describe", "plain").exited;
    expect(output).toMatch(/other groups:\n.*\n( +run:\d+ +plain-\w+ +finished +node-1 +Succeeded\n){2}\n/);
  });

  test("is cancelled while its pods run, and while it backs off", async () => {
    await site.create(plainJob("busy", {}), plainJob("crashing", FAILS, { backoffLimit: 9 }));
    await site.running("busy", 2);
    await site.berth.group("crashing", { state: "finished" });
    expect(await berth("cancel", "crashing", "busy").exited).toEqual({
      code: 0,
      output: "default/crashing is cancelled.\ndefault/busy is cancelled.\n",
    });
    for (const name of ["busy", "crashing"]) await waitFor(`${name} to be gone`, () => isGone(name));
    expect(await berth("wait", "busy").exited).toEqual({ code: 4, output: "default/busy was cancelled.\n" });
  });
});

test("a plain Job that is deleted between two pods has not succeeded, and a shadow cannot cancel it", async () => {
  await playLogs(site);
  const shadow = await site.startBerth({ shadow: true });
  await site.create(plainJob("paused", { runFor: "2s" }, { parallelism: 1, completions: 100 }));
  const [logs, wait] = [berth("logs", "-f", "paused"), berth("wait", "paused")];
  await logs.said(/hello.*hello/s);
  await site.client.patch(`${JOBS}/paused`, { spec: { parallelism: 0 } });
  for (const it of [site.berth, shadow])
    await waitFor(
      "its last group to end",
      async () => !(await it.groups()).some(({ name }) => name.startsWith("paused")),
    );
  expect((await berth("cancel", "paused", `--server=${shadow.url}`).exited).code).toBe(1);
  expect(await isGone("paused")).toBe(false);
  await site.kubectl("delete", "job", "paused");
  expect(await wait.exited).toEqual({ code: 4, output: "default/paused was deleted.\n" });
});

test("an array is one row, and one of its tasks can be followed before it has a pod", async () => {
  await playLogs(site);
  const annotations = { "berth.dev/gang": "false" };
  await site.create(job("sweep", 3, { gpus: 4, group: undefined, annotations }, { completions: 4 }));
  const logs = berth("logs", "-f", "sweep", "--task=3");
  await site.running("sweep", 2);
  const { output } = await berth("queue", "--name=sweep").exited;
  expect(output).toMatch(
    /^POS.*\n1 +default +sweep +running .* 0 done, 2 running, 2 waiting; .*\n(\n~.*\n)?$/,
  );
  await site.finish("sweep");
  await logs.said(/hello/);
  await site.finish("sweep");
  expect((await logs.exited).output.match(/^.*hello.*$/gm)).toEqual([
    expect.stringMatching(/^hello from sweep-3-/),
  ]);
});

describe("berth logs", () => {
  test("waits for the start, and prints each line once, through a broken stream and a restart of Berth", async () => {
    const kubelet = await playLogs(site);
    await site.create(job("ahead", 1, { gpus: 8 }));
    await site.running("ahead", 1);
    await site.create(job("train", 2, { gpus: 4 }));
    const [logs, wait] = [berth("logs", "-f", "train"), berth("wait", "train")];
    await logs.said(/default\/train waits: /);
    await site.finish("ahead");
    const [, pod] = await logs.said(/\[(train-1-\w+)\] hello/);

    kubelet.print(pod, "step");
    await logs.said(/step/);
    kubelet.breakStreams();
    kubelet.print(pod, "step");
    await logs.said(/step.*step/s);
    await site.berth.kill();
    for (const command of [logs, wait]) await command.said(/trying again/);
    await site.berth.restart();
    kubelet.print(pod, "done");
    await site.finish("train");

    expect((await wait.exited).code).toBe(0);
    const { code, output } = await logs.exited;
    const lines = [`hello from ${pod}`, "step", "step", "done"];
    expect(output.split("\n").filter((line) => line.startsWith(`[${pod}]`))).toEqual(
      lines.map((line) => `[${pod}] ${line}`),
    );
    expect(code).toBe(0);
    expect((await berth("logs", "train", "--rank=1", "--tail=2").exited).output).toBe("step\ndone\n");
    expect(await berth("logs", "train", "--rank=2").exited).toMatchObject({
      code: 1,
      output: expect.stringContaining("none has the rank 2"),
    });
  });

  test("follows a gang into its next attempt", async () => {
    await playLogs(site);
    const annotations = { "berth.dev/requeue-on-exit": "75" };
    const ignored = { action: "Ignore", onExitCodes: { operator: "In", values: [75] } };
    await site.create(job("twice", 1, { annotations }, { podFailurePolicy: { rules: [ignored] } }));
    const logs = berth("logs", "-f", "twice");
    await logs.said(/hello/);
    await site.annotate("twice", { "sandbox.berth.dev/exit-code": "75", "sandbox.berth.dev/run-for": "0s" });
    await logs.said(/hello.*hello/s);
    await site.finish("twice");
    expect(new Set((await logs.exited).output.match(/hello from \S+/g)).size).toBe(2);
  });

  test("finds the ended pods of a gang that has no workload, and no others", async () => {
    await playLogs(site);
    await site.create(...gang("bare", 2, { runFor: "0s" }), ...gang("other", 1));
    await site.berth.group("bare", { state: "finished" });
    expect((await berth("logs", "bare").exited).output).toBe(
      "[bare-0] hello from bare-0\n[bare-1] hello from bare-1\n",
    );
  });
});

test("berth queue --mine --watch shows the user's own groups as they change", async () => {
  const me = await site.kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}");
  const mine = job("mine", 1, { limit: "1h" });
  await site.create(
    { ...mine, metadata: { name: "mine", annotations: { "berth.dev/submitted-by": me } } },
    job("theirs", 1),
  );
  const queue = berth("queue", "--mine", "--watch");
  await queue.said(/mine +running +1\/1 +1h /);
  expect((await berth("extend", "mine", "--by=30m").exited).output).toMatch(
    /^default\/mine now has a time limit of 1h30m, which/,
  );
  await queue.said(/mine +running +1\/1 +1h30m /);
  expect(queue.output).not.toContain("theirs");
});
