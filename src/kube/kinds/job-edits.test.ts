import { expect, test } from "vitest";
import { job } from "../../../test/support/manifests.ts";
import { stored } from "../objects.fixture.ts";
import { spareJob } from "./job-edits.ts";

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
