import type { V1Pod } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import { audit, auditHeap, auditSurvivors, auditVictim, type Remains } from "../bench/chaos/audit.ts";
import { DeviceWitness } from "../bench/chaos/device-witness.ts";
import { SEATS, Witness } from "../bench/chaos/witness.ts";
import { MINUTE } from "../src/core/base/duration.ts";
import { pod } from "./support/manifests.ts";

function member(
  group: string,
  index: number,
  { node = "", gpus = 1, size = 1, pool = "", phase = "Running" },
): V1Pod {
  const annotations = {
    "batch.kubernetes.io/job-completion-index": `${index}`,
    "berth.dev/group-resources": pool,
  };
  const made = pod(`${group}-${index}`, {
    group,
    gpus,
    annotations,
    labels: { size: `${size}` },
    spec: { nodeName: node },
  });
  return { ...made, metadata: { ...made.metadata, uid: made.metadata!.name }, status: { phase } };
}

const seated = (count: number) =>
  Array.from({ length: count }, (_, i) => member(`g${i}`, 0, { node: `n${i}`, pool: "fixed=1" }));

test.for<[string, V1Pod[], string[]]>([
  ["a full pool", seated(SEATS), []],
  ["a pool with a gang too many", seated(SEATS + 1), ["overbooked pool"]],
  [
    "a node with a GPU too many",
    [member("a", 0, { node: "n", gpus: 8 }), member("b", 0, { node: "n" })],
    ["overbooked node"],
  ],
  [
    "room that a finished pod has left",
    [member("a", 0, { node: "n", gpus: 8, phase: "Succeeded" }), member("b", 0, { node: "n" })],
    [],
  ],
  [
    "a gang that stays half bound",
    [member("a", 0, { node: "n", size: 2 }), member("a", 1, { size: 2 })],
    ["lasting partial gang"],
  ],
  ["a gang that is bound pod by pod", [0, 1].map((i) => member("a", i, { node: "n", size: 2 })), []],
  [
    "a gang that runs unlicensed",
    [member("a", 0, { node: "n", pool: "leased=1" })],
    ["bound without a lease"],
  ],
])("the witness judges %s", ([, pods, faults]) => {
  const witness = new Witness(() => false);
  for (const each of pods) witness.see(each, 0);
  witness.tick(3 * MINUTE);
  expect([...witness.violations].map((text) => text.split(":")[0])).toEqual(faults);
});

type Step = (witness: DeviceWitness, revision: number) => void;

/** Reserved for the pod of the same name. With no devices, it is not allocated. */
function claim(name: string, ...devices: string[]): Step {
  const results = devices.map((id) => ({ pool: id.split("/")[0], device: id.split("/")[1] }));
  const status = devices.length > 0 && {
    allocation: { devices: { results } },
    reservedFor: [{ uid: `${name}-0` }],
  };
  return (witness, revision) =>
    witness.seeClaim({ metadata: { uid: name, name }, status: status || {} }, revision);
}

function bound(name: string, { node = "n-dra", phase = "Running" } = {}): Step {
  return (witness, revision) => witness.seePod(member(name, 0, { node, phase }), revision);
}

const lapse: Step = (witness, revision) => witness.tick(revision * 2 * MINUTE);
const outage: Step = (witness) => witness.loseSight();
const relist: Step = (witness, revision) => witness.relist(revision);
const [GPU_0, GPU_1] = ["n-dra/gpu-0", "n-dra/gpu-1"];
const WITHOUT = ["bound without its devices"];

test.for<[string, Step[], string[]]>([
  [
    "a device that passes from one pod to the next",
    [claim("a", GPU_0), bound("a"), lapse, lapse, claim("a"), claim("b", GPU_0), bound("b"), claim("b")],
    [],
  ],
  [
    "a device in two claims",
    [claim("a", GPU_0), claim("b", GPU_0), claim("a"), claim("b")],
    ["device allocated twice"],
  ],
  ["a pod that is bound first", [bound("a"), claim("a", GPU_0), claim("a")], WITHOUT],
  ["a pod that runs on without them", [claim("a", GPU_0), bound("a"), claim("a"), bound("a")], WITHOUT],
  ["a pod that has ended", [bound("a", { phase: "Succeeded" })], []],
  ["a pod on a node with a device plugin", [bound("a", { node: "n" })], []],
  ["another node's device", [claim("a", "m-dra/gpu-0"), bound("a"), claim("a")], WITHOUT],
  ["a device that nobody published", [claim("a", "n-dra/gpu-8"), bound("a"), claim("a")], WITHOUT],
  ["a device too many", [claim("a", GPU_0, GPU_1), bound("a"), claim("a")], WITHOUT],
  [
    "devices that no pod comes for",
    [claim("a", GPU_0), lapse, lapse, claim("a")],
    ["devices kept for a waiting pod"],
  ],
  ["a claim that is never freed", [claim("a", GPU_0), bound("a")], ["leaked devices"]],
  ["what happens during an outage", [claim("a", GPU_0), lapse, outage, lapse, bound("b"), relist], []],
  ["what happens after one", [outage, relist, bound("b")], WITHOUT],
])("the witness of devices judges %s", ([, steps, faults]) => {
  const witness = new DeviceWitness();
  for (const [revision, step] of [relist, ...steps].entries()) step(witness, revision);
  expect(witness.audit().map((text) => text.split(":")[0])).toEqual(faults);
});

const RECORD = { name: "a", made: new Date(0), state: "finished" };
const CLEAN: Remains = {
  submitted: ["a"],
  unfinished: [],
  shown: ["a 1970-01-01T00:00:00.000Z"],
  stored: [RECORD],
  leases: [],
  logs: "",
};

test.for<[string, Partial<Remains>]>([
  ["never completed", { unfinished: ["a"] }],
  ["never recorded", { submitted: ["a", "b"] }],
  ["lost group", { stored: [{ ...RECORD, made: new Date(1) }] }],
  ["left running", { stored: [{ ...RECORD, state: "running" }] }],
  ["leaked lease", { leases: ["l"] }],
  ["left provisional", { stored: [{ ...RECORD, state: "provisional", attempt: 2 }] }],
  ["bug", { logs: JSON.stringify({ err: { type: "TypeError", message: "x is undefined" } }) }],
  ["forbidden", { logs: 'User \\"system:serviceaccount:berth:berth\\" cannot list resource \\"pods\\"\n' }],
])("the audit finds: %s", ([fault, change]) => {
  expect(audit({ ...CLEAN, ...change }).map((text) => text.split(":")[0])).toEqual([fault]);
});

test("a heap may grow a little, and no more", () => {
  expect([auditHeap(100, 105).length, auditHeap(100, 130).length]).toEqual([0, 1]);
});

test("a pod survives only as itself, alive and not being deleted", () => {
  const was = member("a", 0, { node: "n" });
  const changed = (metadata: object) => [{ ...was, metadata: { ...was.metadata, ...metadata } }];
  expect(auditSurvivors("a blip", [was], [was])).toEqual([]);
  for (const after of [
    [],
    changed({ uid: "new" }),
    changed({ deletionTimestamp: new Date() }),
    [{ ...was, status: { phase: "Failed" } }],
  ])
    expect(auditSurvivors("a blip", [was], after)).toEqual(["evicted for a blip: a-0"]);
});

const conditions = [{ type: "Suspended", status: "False" }];

test.for([
  [0, { conditions }, []],
  [0, {}, ["preempted and not suspended"]],
  [2, { conditions }, ["backoffLimit changed"]],
  [0, { conditions, failed: 1 }, ["preemption counted as failure"]],
  [0, { conditions, uncountedTerminatedPods: { failed: ["uid"] } }, ["preemption counted as failure"]],
])("a victim with a backoffLimit of %i and the status %j breaks %j", ([backoffLimit, status, faults]) => {
  expect(auditVictim({ spec: { backoffLimit }, status }).map((text) => text.split(":")[0])).toEqual(faults);
});
