import { expect, test } from "vitest";
import { job, pod } from "../../../test/support/manifests.ts";
import { PROBE_CONTAINER } from "../marks/coordination.ts";
import { asOwner, ownedBy, translated } from "../objects.fixture.ts";

const on = (action, values, more = {}) => ({ action, onExitCodes: { operator: "In", values, ...more } });
const onCondition = (action, type) => ({ action, onPodConditions: [{ type, status: "True" }] });
const rules = (...some) => ({ podFailurePolicy: { rules: some } });

test.for([
  ["no policy", {}, undefined],
  ["a FailJob rule for its code", rules(on("FailJob", [42])), "workload"],
  ["a FailJob rule for another code", rules(on("FailJob", [1])), undefined],
  ["a FailJob rule for all other codes", rules(on("FailJob", [1], { operator: "NotIn" })), "workload"],
  ["a FailJob rule for another container", rules(on("FailJob", [42], { containerName: "log" })), undefined],
  ["an Ignore rule that comes first", rules(on("Ignore", [42]), on("FailJob", [42])), undefined],
  [
    "a rule for disruptions first",
    rules(onCondition("Ignore", "DisruptionTarget"), on("FailJob", [42])),
    "workload",
  ],
  [
    "a rule for another condition first",
    rules(onCondition("Count", "Ready"), on("FailJob", [42])),
    undefined,
  ],
  ["a FailIndex rule", { ...rules(on("FailIndex", [42])), backoffLimitPerIndex: 5 }, "index"],
  ["a retry left for its index", { backoffLimitPerIndex: 2 }, undefined],
  ["no retry left for its index", { backoffLimitPerIndex: 1 }, "index"],
  ["no retry left, and an Ignore rule", { ...rules(on("Ignore", [42])), backoffLimitPerIndex: 1 }, undefined],
])("an application that exits with 42 on its second try, in a Job with %s", ([, spec, fails]) => {
  const owner = job("work", 2, {}, spec);
  const annotations = { "batch.kubernetes.io/job-index-failure-count": "1" };
  const manifest = pod("work-0", { annotations, spec: { nodeName: "gpu-1", restartPolicy: "Never" } });
  manifest.spec.containers.push({ name: PROBE_CONTAINER });
  manifest.status = {
    containerStatuses: [
      { name: "main", state: { terminated: { exitCode: 42 } } },
      { name: PROBE_CONTAINER, state: { running: {} } },
    ],
  };
  expect(translated(ownedBy(owner, manifest), asOwner(owner))).toMatchObject({ exited: "failed", fails });
});
