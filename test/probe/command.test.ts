import { expect, test } from "vitest";
import { MINUTE } from "../../src/core/base/duration.ts";
import { makePod } from "./pod.ts";

const shell = (script: string) => ({ BERTH_PROBE_COMMAND: JSON.stringify(["/bin/sh", "-c", script]) });

test("a program is asked about each task, and its own estimate is used", async () => {
  const pod = await makePod();
  const answer = (output: object) => pod.folder.write("4711", JSON.stringify(output));
  answer({ state: "queued", position: 4, estimateSeconds: 900, resultUri: null });
  pod.record("4711");
  await pod.start({ BERTH_VENDOR: "ibm", ...shell(`cat "${pod.folder.path}/$BERTH_TASK_ID"`) });
  const { tasks, estimateSeconds } = await pod.reported(({ settled }) => settled);
  expect(tasks).toEqual([{ id: "4711", state: "queued", position: 4 }]);
  expect(estimateSeconds).toBeCloseTo(900, -1);

  answer({ state: "completed", position: 4, resultUri: "file:///scratch/4711.out" });
  const last = await pod.reported(({ tasks }) => tasks[0]!.state !== "queued");
  expect(last.tasks).toEqual([{ id: "4711", state: "completed", resultUri: "file:///scratch/4711.out" }]);
});

test.each([
  [shell("echo hunter2 >&2; exit 1"), "outage", "the probe's command exited with 1"],
  [shell("exit 77"), "credentials", "the probe's command exited with 77"],
  [shell("exit 66"), "unknown-task", "the probe's command exited with 66"],
  [shell("echo hunter2"), "outage", "the probe's command printed no JSON object"],
  [shell(`echo '{"state": "hunter2"}'`), "outage", "the probe's command printed a bad state"],
  [
    shell(`echo '{"state": "queued", "position": 0}'`),
    "outage",
    "the probe's command printed a bad position",
  ],
  [{ BERTH_PROBE_COMMAND: "/no/such/program" }, "outage", "program cannot be run (ENOENT)"],
  [{ BERTH_PROBE_COMMAND: "[squeue]" }, "unknown-task", "BERTH_PROBE_COMMAND must be a program"],
  [{ BERTH_VENDOR: "command" }, "unknown-task", "BERTH_PROBE_COMMAND must be a program"],
  [{}, "unknown-task", "vendor is not known; set BERTH_VENDOR or BERTH_PROBE_COMMAND"],
])("%o is reported as %s: %s", async (variables, kind, message) => {
  const pod = await makePod();
  pod.record("4711");
  await pod.start(variables);
  const { tasks, problem } = await pod.reported(({ problem }) => problem, MINUTE);
  expect(problem).toEqual({ kind, message: expect.stringContaining(message) });
  expect(tasks).toEqual([{ id: "4711", state: "queued" }]);
  expect(pod.log).not.toContain("hunter2");
});
