import type { V1PodStatus } from "@kubernetes/client-node";
import { describe, expect, test } from "vitest";
import { pod } from "../../../test/support/manifests.ts";
import { translated } from "../objects.fixture.ts";
import { NOTIFIED } from "./ending.ts";

const annotations = { "berth.dev/requeue-on-exit": "75, 143", "berth.dev/bad-node-on-exit": "76" };

function read(status: object, { restartPolicy = "Never", deletionTimestamp = "" } = {}) {
  const { metadata, ...rest } = pod("pod", { annotations, spec: { nodeName: "gpu-1", restartPolicy } });
  const deleted = deletionTimestamp && { deletionTimestamp: new Date(deletionTimestamp) };
  return translated({ ...rest, metadata: { ...metadata, ...deleted }, status: status as V1PodStatus });
}

const DELETED = { deletionTimestamp: "2027-01-15" };
const running = [{ name: "main", state: { running: {} } }];
const waiting = (reason: string) => [{ name: "main", state: { waiting: { reason } } }];
const exited = (exitCode: number) => [{ name: "main", state: { terminated: { exitCode } } }];
const restarted = (exitCode: number, state: object = { running: {} }) => [
  { name: "main", state, lastState: { terminated: { exitCode } } },
];

test.for<[string, object, boolean]>([
  ["its kubelet has said nothing", {}, false],
  ["its image is being pulled", { containerStatuses: waiting("ContainerCreating") }, false],
  [
    "an init container runs",
    { initContainerStatuses: running, containerStatuses: waiting("PodInitializing") },
    true,
  ],
  [
    "an init container crashes",
    { initContainerStatuses: restarted(1, { waiting: { reason: "CrashLoopBackOff" } }) },
    true,
  ],
  [
    "an image is missing after that",
    { initContainerStatuses: exited(0), containerStatuses: waiting("ErrImagePull") },
    false,
  ],
  [
    "one container of two lacks its Secret",
    { containerStatuses: [...running, ...waiting("CreateContainerConfigError")] },
    false,
  ],
  ["it runs", { phase: "Running" }, true],
])("whether a pod has started when %s", ([, status, started]) => {
  expect(read({ phase: "Pending", ...status }).started).toBe(started);
});

test.for<[string, object, string | undefined]>([
  ["waits for a volume", { containerStatuses: waiting("ContainerCreating") }, undefined],
  ["has its sandbox", { conditions: [{ type: "PodReadyToStartContainers", status: "True" }] }, "pulling"],
  ["cannot pull its image", { containerStatuses: waiting("ImagePullBackOff") }, "failing"],
])("how far a pod has got that %s", ([, status, startup]) => {
  expect(read({ phase: "Pending", ...status }).startup).toBe(startup);
});

describe("trouble", () => {
  const DISRUPTED = [{ type: "DisruptionTarget", status: "True" }];
  const ON_FAILURE = { restartPolicy: "OnFailure" };

  test.for<[string, object, string | undefined, object?]>([
    ["a rejection", { reason: "OutOfcpu", message: "Pod was rejected: no cpu" }, "rejected"],
    [
      "a rejection under pressure",
      { reason: "Evicted", message: "Pod was rejected: DiskPressure" },
      "rejected",
    ],
    ["a requeue code", { containerStatuses: exited(75) }, "requeue"],
    ["an init container's verdict", { initContainerStatuses: exited(76) }, "bad-node"],
    ["both kinds of code", { containerStatuses: [...exited(75), ...exited(76)] }, "bad-node"],
    [
      "an exit before a restart",
      { phase: "Running", containerStatuses: restarted(75) },
      "requeue",
      ON_FAILURE,
    ],
    [
      "a restart that succeeded",
      { phase: "Running", containerStatuses: restarted(75, { terminated: { exitCode: 0 } }) },
      undefined,
      ON_FAILURE,
    ],
    ["another code", { containerStatuses: exited(1) }, undefined],
    [
      "a sidecar of a pod that succeeded",
      { phase: "Succeeded", initContainerStatuses: exited(143) },
      undefined,
    ],
    ["an eviction", { conditions: DISRUPTED, containerStatuses: exited(143) }, undefined],
    ["the kubelet's own eviction", { reason: "Evicted", containerStatuses: exited(143) }, undefined],
    ["a deadline", { reason: "DeadlineExceeded", containerStatuses: exited(143) }, undefined],
    ["a deletion", { containerStatuses: exited(75) }, "requeue", DELETED],
    ["a deletion, with a code that blames the node", { containerStatuses: exited(76) }, undefined, DELETED],
    ["a notice", { conditions: [NOTIFIED], containerStatuses: exited(75) }, "requeue", DELETED],
  ])("in %s", ([, status, kind, options]) => {
    expect(read({ phase: "Failed", ...status }, options).trouble?.kind).toBe(kind);
  });
});

describe("a pod that has failed", () => {
  const [early, late] = ["2030-01-01T00:01:00Z", "2030-01-01T08:00:00Z"];
  const ended = (finishedAt: string, exitCode = 0) => [
    { name: "main", state: { terminated: { exitCode, finishedAt: new Date(finishedAt) } } },
  ];

  test.for<[string, object[], object[], string?]>([
    ["ended with its last container", ended(early), ended(late, 1), late],
    ["ended with an init container that failed", ended(early, 1), waiting("PodInitializing"), early],
    ["has no end of its own while a container reads as running", ended(early), running],
    ["nor if one never got its image", ended(early), waiting("ErrImagePull")],
    ["nor if the kubelet has lost track of one", ended(early), ended("1970-01-01T00:00:00Z", 137)],
    ["nor if only its init containers are reported", ended(early), []],
  ])("%s", ([, initContainerStatuses, containerStatuses, end]) => {
    const { endedAt } = read({ phase: "Failed", initContainerStatuses, containerStatuses });
    expect(endedAt).toBe(end && Date.parse(end));
  });
});
