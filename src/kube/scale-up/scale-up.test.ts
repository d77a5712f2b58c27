import { expect, test } from "vitest";
import { pod } from "../../../test/support/manifests.ts";
import { MINUTE } from "../../core/base/duration.ts";
import type { KubePod } from "../objects/wire.ts";
import { stored } from "../objects.fixture.ts";
import { AutoscalerEvents, REPORT_LASTS_MS } from "./autoscaler-events.ts";
import { type ProvisioningRequest, reportOf, templateOf } from "./request-objects.ts";

/** An event, as `[source, Kind/name, reason, message]`. A pod's UID is its name. */
type Said = readonly [string, string, string, string];

const CA = "cluster-autoscaler";
const STATUS = "ConfigMap/cluster-autoscaler-status";
const TRIGGERED: Said = [CA, "Pod/a", "TriggeredScaleUp", "pod triggered scale-up: [{gpu 1->3 (max: 8)}]"];
const FULL: Said = [
  CA,
  "Pod/a",
  "NotTriggerScaleUp",
  "pod didn't trigger scale-up: 1 max node group size reached",
];
const BACKOFF: Said = [
  CA,
  "Pod/a",
  FULL[2],
  "pod didn't trigger scale-up: 1 in backoff after failed scale-up",
];
const BROKE: Said = [CA, STATUS, "FailedToScaleUpGroup", "Scale-up failed for group gpu: quota"];
const late = (group: string): Said => [
  CA,
  STATUS,
  "ScaleUpTimedOut",
  `Nodes added to group ${group} failed to register within 15m`,
];
const nominated = (on: string): Said => ["karpenter", "Pod/a", "Nominated", `Pod should schedule on: ${on}`];
const SOLD_OUT: Said = [
  "karpenter",
  "NodeClaim/x",
  "InsufficientCapacityError",
  "NodeClaim x event: none left",
];

/** They come a minute apart. */
function hearing(said: readonly Said[]): AutoscalerEvents {
  const events = new AutoscalerEvents();
  for (const [i, [component, about, reason, message]] of said.entries()) {
    const [kind, name] = about.split("/");
    const firstTimestamp = new Date(i * MINUTE).toISOString();
    const event = { source: { component }, involvedObject: { kind, name, uid: name }, reason, message };
    events.put(stored({ metadata: { name: `${i}` }, firstTimestamp, ...event }));
  }
  return events;
}

test.for<[string, Said[], string | undefined]>([
  ["a trigger", [TRIGGERED], "in-progress TriggeredScaleUp"],
  ["a refusal", [FULL], "refused NotTriggerScaleUp"],
  ["a refusal and then a trigger", [FULL, TRIGGERED], "in-progress TriggeredScaleUp"],
  [
    "a trigger for only part of the gang",
    [FULL, TRIGGERED.with(1, "Pod/b") as never],
    "refused NotTriggerScaleUp",
  ],
  ["its node group timing out", [TRIGGERED, late("gpu")], "failed ScaleUpTimedOut"],
  ["another node group timing out", [TRIGGERED, late("gpu-b")], "in-progress TriggeredScaleUp"],
  ["a failure and then a new trigger", [BROKE, TRIGGERED], "in-progress TriggeredScaleUp"],
  ["a failure and then the backoff", [TRIGGERED, BROKE, BACKOFF], "failed FailedToScaleUpGroup"],
  ["the backoff alone", [BACKOFF], "failed NotTriggerScaleUp"],
  ["a new NodeClaim", [nominated("nodeclaim/x")], "in-progress Nominated"],
  [
    "its node registering",
    [nominated("nodeclaim/x"), nominated("nodeclaim/x, node/n")],
    "in-progress Nominated",
  ],
  ["a node that was there", [nominated("nodeclaim/y, node/n")], "wanted Nominated"],
  ["its NodeClaim failing", [nominated("nodeclaim/x"), SOLD_OUT], "failed InsufficientCapacityError"],
  [
    "Karpenter's refusal",
    [["karpenter", "Pod/a", "FailedScheduling", "no type"]],
    "refused FailedScheduling",
  ],
  ["a scheduler's", [["berth", "Pod/a", "FailedScheduling", "Waiting for room"]], undefined],
  ["a word on another pod", [FULL.with(1, "Pod/c") as never], undefined],
])("the word after %s", ([, said, wanted]) => {
  const report = hearing(said).reportOn(["a", "b"], 5 * MINUTE);
  expect(report && `${report.state} ${report.reason}`).toBe(wanted);
});

test("a word lapses, and is forgotten with its event", () => {
  const events = hearing([TRIGGERED]);
  expect(events.reportOn(["a"], REPORT_LASTS_MS)).toBeUndefined();
  events.remove("0");
  expect(events.reportOn(["a"], 0)).toBeUndefined();
});

test.for([
  ["", "wanted", false],
  ["Accepted=True", "in-progress", false],
  ["Accepted=True Provisioned=False", "refused", false],
  ["Accepted=True Provisioned=True", "in-progress", false],
  ["Accepted=True Provisioned=True=CapacityIsFound", "wanted", false],
  ["Provisioned=True BookingExpired=True", "wanted", true],
  ["Provisioned=False Failed=True", "failed", true],
] as const)("a request with the conditions %j is %s", ([stated, state, final]) => {
  const conditions = stated.split(" ").map((text) => {
    const [type, status, reason] = text.split("=");
    return { type, status, reason };
  });
  expect(reportOf({ metadata: {}, status: { conditions } } as ProvisioningRequest)).toMatchObject({
    state,
    final,
  });
});

test("a template has a pod's needs of a node, and neither its pool requests nor its variables", () => {
  const list = { cpu: "2", "berth.dev/matlab": "1" };
  const main = {
    name: "main",
    env: [{ name: "KEY", value: "secret" }],
    resources: { requests: list, limits: list },
  };
  const { spec } = templateOf(
    stored(pod("a", { spec: { nodeSelector: { a: "b" }, containers: [main] } })) as KubePod,
  );
  expect(spec).toEqual({
    nodeSelector: { a: "b" },
    containers: [{ name: "main", resources: { requests: { cpu: "2" }, limits: { cpu: "2" } } }],
  });
});
