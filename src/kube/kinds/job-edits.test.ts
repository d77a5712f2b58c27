import { expect, test } from "vitest";
import { job } from "../../../test/support/manifests.ts";
import { stored } from "../objects.fixture.ts";
import { awaitExits, recountJob, spareJob } from "./job-edits.ts";

const DISRUPTION = { action: "Ignore", onPodConditions: [{ type: "DisruptionTarget", status: "True" }] };
const onExit = (action: string) => ({ action, onExitCodes: { operator: "NotIn", values: [0] } });
const policy = (...rules: object[]) => ({ podReplacementPolicy: "Failed", podFailurePolicy: { rules } });

test.for([
  ["that counts a deletion at once", { podReplacementPolicy: "TerminatingOrFailed" }, "forgets"],
  ["that waits for the exit", { podReplacementPolicy: "Failed" }, "gets a retry for"],
  ["that ignores disruptions", policy(onExit("Ignore"), DISRUPTION, onExit("FailJob")), "needs nothing for"],
  ["that may count the exit first", policy(onExit("Count"), DISRUPTION), "gets a retry for"],
  ["that may fail by the exit first", policy(onExit("FailJob"), DISRUPTION), "forgets"],
  ["with a limit for each index", { podReplacementPolicy: "Failed", backoffLimitPerIndex: 0 }, "forgets"],
])("at its fifth notice, a Job %s", ([, spec, expected]) => {
  const object = stored({ ...job("g", 1, {}, { backoffLimit: 4, ...spec }), status: { failed: 4 } });
  const pod = { uid: "pod", failed: false, notified: true };
  const { edits, untracked } = spareJob(object, [pod]);
  expect(untracked).toEqual(expected === "forgets" ? [pod] : []);
  expect(edits.map(({ patch }) => patch.spec)).toEqual(
    expected === "gets a retry for" ? [{ backoffLimit: 5 }] : [],
  );
});

const ignoring = (...values: number[]) => ({ action: "Ignore", onExitCodes: { operator: "In", values } });

test.for([
  ["with no failure policy", {}, [75], 1],
  ["that ignores another exit code", policy(ignoring(42)), [75], 1],
  ["that ignores only one of its requeue codes", policy(ignoring(75)), [75, 76], 1],
  ["that counts the exit first", policy(onExit("Count"), ignoring(75)), [75], 1],
  ["that ignores its requeue code", policy(ignoring(75)), [75], undefined],
  ["that ignores every exit", policy(onExit("Ignore")), [75], undefined],
  ["with no requeue code", {}, undefined, undefined],
])("at a task's notice, the retries of a Job %s", ([, spec, requeueCodes, backoffLimit]) => {
  const object = stored(job("g", 1, {}, { backoffLimit: 0, ...spec }));
  expect(awaitExits(object, [{ uid: "pod", requeueCodes }])[0]?.patch.spec.backoffLimit).toBe(backoffLimit);
});

test("a retry is lent once for a task, and taken back once", () => {
  const pod = { uid: "pod", requeueCodes: [75] };
  const after = ([{ patch }]) => stored({ ...job("g", 1, {}, patch.spec), metadata: patch.metadata });
  const lent = after(awaitExits(stored(job("g", 1, {}, { backoffLimit: 2 })), [pod]));
  expect(awaitExits(lent, [pod])).toEqual([]);
  expect(spareJob(lent, [{ ...pod, failed: true }]).edits).toEqual([]);
  const recounted = after(recountJob(lent, [pod.uid]));
  expect([lent, recounted].map(({ spec }) => spec.backoffLimit)).toEqual([3, 2]);
  expect(recountJob(recounted, [pod.uid])).toEqual([]);
});
