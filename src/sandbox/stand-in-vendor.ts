import type { V1PodSpec } from "@kubernetes/client-node";
import type { Logger } from "pino";
import { SECOND } from "../core/base/duration.ts";
import type { Clock } from "../engine/ports/clock.ts";
import type { Queue } from "../engine/ports/view.ts";
import type { KubeClient } from "../kube/client/client.ts";
import { type Watch, watch } from "../kube/client/watch.ts";
import { PROBE_CONTAINER } from "../kube/marks/coordination.ts";
import { QueuedTask } from "../sim/producer.ts";
import type { BoundPod } from "./stand-in-kubelet.ts";

const TASKS_AHEAD = 12;
const TASK_MS = 5 * SECOND;
const POLL_MS = SECOND;

export function hasProbe({ spec }: { spec: V1PodSpec }): boolean {
  return spec.containers.some(({ name }) => name === PROBE_CONTAINER);
}

/**
 * Stands in for a quantum vendor and for the probe that would watch it: reports one task, which moves up a queue
 * at a steady pace. It stops when Berth says that it is done, or knows the pod no more.
 */
export function playProbe(queue: Queue, clock: Clock, podUid: string): void {
  const task = new QueuedTask("stand-in-task", clock.now(), Array(TASKS_AHEAD + 1).fill(TASK_MS));
  const frontAt = task.readyAt - 2 * TASK_MS;
  const poll = async (uncancelled?: string[]): Promise<void> => {
    const now = clock.now();
    const estimateSeconds = Math.max(0, frontAt - now) / SECOND;
    const report = { tasks: [task.look(now)], settled: true, signalled: false, estimateSeconds, uncancelled };
    // A report that fails is followed by the next.
    const reply = await queue.report(podUid, report).catch(() => ({ done: false, cancel: false }));
    if (reply?.cancel) await poll([]);
    else if (reply && !reply.done) clock.at(now + POLL_MS, () => void poll());
  };
  clock.at(clock.now(), () => void poll());
}

/** Plays the probe of every pod that has one, once the pod is bound. */
export function playProbes(client: KubeClient, queue: Queue, clock: Clock, log: Logger): Watch {
  const playing = new Set<string>();
  const put = (pod: BoundPod): void => {
    const { uid } = pod.metadata;
    if (!hasProbe(pod) || playing.has(uid)) return;
    playing.add(uid);
    playProbe(queue, clock, uid);
  };
  const path = `/api/v1/pods?fieldSelector=${encodeURIComponent("spec.nodeName!=")}`;
  return watch<BoundPod>(client, path, { put, remove: (uid) => void playing.delete(uid) }, { log });
}
