import type { V1ContainerState, V1Node, V1Pod, V1PodStatus } from "@kubernetes/client-node";
import { SECOND } from "../core/base/duration.ts";
import { EXIT_ON_SIGTERM, type PodScript, readScript } from "./pod-script.ts";

const EXIT_ON_SIGKILL = 137;

/** When a pod was first seen on its node, and first seen deleted. The API's own times have only seconds. */
export interface PodTimes {
  startedAt: number;
  deletedAt: number | undefined;
}

export type Step = { at: number } & ({ kind: "report"; status: V1PodStatus } | { kind: "remove" });

interface Ending {
  at: number;
  exitCode: number;
  failure?: { reason: string; message: string };
}

/** What a kubelet would do next for a pod on its node, and when. It never restarts a container. */
export function nextStep(pod: V1Pod, node: V1Node, times: PodTimes): Step | undefined {
  if (node.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "Unknown"))
    return undefined;
  const phase = pod.status?.phase;
  if (phase === "Succeeded" || phase === "Failed") {
    // With a grace period of 0 the final delete has been made, and only finalizers keep the pod.
    return pod.metadata?.deletionGracePeriodSeconds ? { at: 0, kind: "remove" } : undefined;
  }

  const { startedAt } = times;
  const script = readScript(pod, node);
  if ("problem" in script) {
    const failure = { reason: "BadSandboxAnnotation", message: script.problem };
    return ended(pod, startedAt, { at: startedAt, exitCode: 1, failure });
  }
  if (phase !== "Running") return firstStep(pod, script, times);

  const ending = endings(pod, script, times).reduce((first, next) => (next.at < first.at ? next : first));
  return ending.at < Infinity ? ended(pod, startedAt, ending) : undefined;
}

function firstStep(pod: V1Pod, { start }: PodScript, { startedAt, deletedAt }: PodTimes): Step | undefined {
  if (start === "runs") return started(pod, startedAt);
  if (start === "rejected") return rejected(startedAt);
  return deletedAt === undefined
    ? undefined
    : ended(pod, startedAt, { at: deletedAt, exitCode: EXIT_ON_SIGKILL });
}

/** As from a real kubelet: no container has a status, and the one condition that it owns so far is dropped. */
function rejected(at: number): Step {
  const drop = { type: "PodScheduled", status: "", $patch: "delete" };
  const message = "Pod was rejected: Allocate failed due to no healthy devices present";
  return {
    at,
    kind: "report",
    status: { phase: "Failed", reason: "UnexpectedAdmissionError", message, conditions: [drop] },
  };
}

function endings(pod: V1Pod, script: PodScript, { startedAt, deletedAt = Infinity }: PodTimes): Ending[] {
  const deadlineMs = (pod.spec?.activeDeadlineSeconds ?? Infinity) * SECOND;
  const graceMs = (pod.metadata?.deletionGracePeriodSeconds ?? 0) * SECOND;
  return [
    { at: startedAt + script.runForMs, exitCode: script.exitCode },
    { at: deletedAt + script.stopTakesMs, exitCode: script.stopCode },
    { at: deletedAt + graceMs, exitCode: EXIT_ON_SIGKILL },
    {
      at: startedAt + deadlineMs,
      exitCode: EXIT_ON_SIGTERM,
      failure: {
        reason: "DeadlineExceeded",
        message: "Pod was active on the node longer than the specified deadline",
      },
    },
  ];
}

function started(pod: V1Pod, at: number): Step {
  const time = new Date(at);
  const status = {
    phase: "Running",
    startTime: time,
    conditions: conditions(
      ["PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready"],
      "True",
      time,
    ),
    containerStatuses: containerStatuses(pod, { running: { startedAt: time } }),
  };
  return { at, kind: "report", status };
}

function ended(pod: V1Pod, startedAt: number, { at, exitCode, failure }: Ending): Step {
  const finishedAt = new Date(at);
  const reason = exitCode === 0 ? "Completed" : "Error";
  const status = {
    phase: exitCode === 0 ? "Succeeded" : "Failed",
    ...failure,
    conditions: conditions(["PodReadyToStartContainers", "ContainersReady", "Ready"], "False", finishedAt),
    containerStatuses: containerStatuses(pod, {
      terminated: { exitCode, reason, startedAt: new Date(startedAt), finishedAt },
    }),
  };
  return { at, kind: "report", status };
}

function conditions(types: string[], status: "True" | "False", lastTransitionTime: Date) {
  return types.map((type) => ({ type, status, lastTransitionTime }));
}

function containerStatuses(pod: V1Pod, state: V1ContainerState) {
  const running = state.running !== undefined;
  return pod.spec?.containers.map(({ name, image = "" }) => ({
    name,
    image,
    imageID: "",
    restartCount: 0,
    ready: running,
    started: running,
    state,
  }));
}
