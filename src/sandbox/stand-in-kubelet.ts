import type { V1Node, V1Pod } from "@kubernetes/client-node";
import type { Logger } from "pino";
import { DAY, SECOND } from "../core/base/duration.ts";
import { ApiError, type KubeClient } from "../kube/client/client.ts";
import { nextStep, type PodTimes, type Step } from "./pod-life.ts";

const RETRY_MS = SECOND;
/** `setTimeout` fires at once if asked to wait for more than 24 days. */
const LONGEST_TIMER_MS = DAY;

export type BoundPod = V1Pod & {
  metadata: { uid: string; resourceVersion: string };
  spec: { nodeName: string };
};

export type StoredNode = V1Node & { metadata: { name: string; uid: string; resourceVersion: string } };

interface Tracked extends PodTimes {
  pod: BoundPod;
  timer?: NodeJS.Timeout;
}

/** Takes each pod's next step when it is due. The write comes back as a change, which plans the one after. */
export class StandInKubelet {
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #nodesByName = new Map<string, StoredNode>();
  readonly #pods = new Map<string, Tracked>();

  constructor(client: KubeClient, log: Logger) {
    this.#client = client;
    this.#log = log;
  }

  putNode(node: StoredNode): void {
    const { name } = node.metadata;
    this.#nodesByName.set(name, node);
    // The two watches are in no order, so a pod can be seen before its node.
    for (const tracked of this.#pods.values()) if (tracked.pod.spec.nodeName === name) this.#plan(tracked);
  }

  removeNode(uid: string): void {
    for (const [name, { metadata }] of this.#nodesByName)
      if (metadata.uid === uid) this.#nodesByName.delete(name);
  }

  putPod(pod: BoundPod): void {
    const { uid, deletionTimestamp } = pod.metadata;
    const earlier = this.#pods.get(uid);
    clearTimeout(earlier?.timer);
    const tracked = {
      pod,
      startedAt: earlier?.startedAt ?? new Date(pod.status?.startTime ?? Date.now()).getTime(),
      deletedAt: earlier?.deletedAt ?? (deletionTimestamp ? Date.now() : undefined),
    };
    this.#pods.set(uid, tracked);
    this.#plan(tracked);
  }

  removePod(uid: string): void {
    clearTimeout(this.#pods.get(uid)?.timer);
    this.#pods.delete(uid);
  }

  stop(): void {
    for (const uid of this.#pods.keys()) this.removePod(uid);
  }

  #plan(tracked: Tracked): void {
    clearTimeout(tracked.timer);
    const node = this.#nodesByName.get(tracked.pod.spec.nodeName);
    const step = node && nextStep(tracked.pod, node, tracked);
    if (!step) return;
    const waitMs = step.at - Date.now();
    if (waitMs > 0) this.#planAfter(Math.min(waitMs, LONGEST_TIMER_MS), tracked);
    else this.#take(step, tracked.pod).catch((error) => this.#retry(tracked, error));
  }

  #planAfter(ms: number, tracked: Tracked): void {
    clearTimeout(tracked.timer);
    tracked.timer = setTimeout(() => this.#plan(tracked), ms).unref();
  }

  #take(step: Step, { metadata: { namespace, name, uid, resourceVersion } }: BoundPod): Promise<void> {
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    if (step.kind === "remove")
      return this.#client.delete(path, { gracePeriodSeconds: 0, preconditions: { uid } });
    // A strategic patch merges conditions by type, which keeps other writers', such as DisruptionTarget.
    return this.#client.patch(
      `${path}/status`,
      { metadata: { resourceVersion }, status: step.status },
      "strategic",
    );
  }

  #retry(tracked: Tracked, error: unknown): void {
    const { uid, namespace, name } = tracked.pod.metadata;
    const changeOnItsWay = error instanceof ApiError && (error.status === 404 || error.status === 409);
    if (changeOnItsWay || this.#pods.get(uid) !== tracked || this.#client.closed.aborted) return;
    this.#log.warn(
      `the stand-in kubelet cannot update pod ${namespace}/${name}, and will try again: ${error}`,
    );
    this.#planAfter(RETRY_MS, tracked);
  }
}
