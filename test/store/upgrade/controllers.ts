import { randomUUID } from "node:crypto";
import type { V1Job, V1Pod, V1PodTemplateSpec } from "@kubernetes/client-node";
import type { ApiServer } from "./api-server.ts";

/** Does to the recorded objects what kubelets and controllers would do next. */
export class Controllers {
  readonly #server: ApiServer;
  readonly #now: () => number;

  constructor(server: ApiServer, now: () => number) {
    this.#server = server;
    this.#now = now;
  }

  /** Makes an unbound pod that is otherwise like the one given. */
  addPod(name: string, like: V1PodTemplateSpec): void {
    this.#server.put({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { ...like.metadata, name, uid: randomUUID(), creationTimestamp: new Date(this.#now()) },
      spec: { ...like.spec, nodeName: undefined },
      status: { phase: "Pending" },
    });
  }

  /** Makes all of a Job's pods, named `<job>-0`, `<job>-1` and so on, with the priority that admission would add. */
  addPodsOf(name: string, priority: number): void {
    const { apiVersion = "", kind = "", metadata, spec } = this.#server.named<V1Job>("Job", name)[0]!;
    const { template, parallelism = 1 } = spec!;
    const ownerReferences = [{ apiVersion, kind, name, uid: metadata!.uid!, controller: true }];
    for (let index = 0; index < parallelism; index++) {
      this.addPod(`${name}-${index}`, {
        metadata: { ...template.metadata, namespace: metadata!.namespace, ownerReferences },
        spec: { ...template.spec!, priority },
      });
    }
  }

  /** The pods named `name-…` exit with 0, and then their Jobs and any JobSet are complete. */
  succeed(name: string): void {
    const now = new Date(this.#now());
    for (const pod of this.#server.named<V1Pod>("Pod", name)) {
      const containerStatuses = pod.status!.containerStatuses!.map(({ state, ...container }) => ({
        ...container,
        state: { terminated: { exitCode: 0, startedAt: state!.running?.startedAt, finishedAt: now } },
      }));
      this.#server.put({ ...pod, status: { ...pod.status, phase: "Succeeded", containerStatuses } });
    }
    const conditions = (type: string) => [{ type, status: "True", lastTransitionTime: now }];
    for (const job of this.#server.named<V1Job>("Job", name)) {
      const counts = { active: 0, ready: 0, succeeded: job.spec!.completions };
      const status = { ...job.status, ...counts, completionTime: now, conditions: conditions("Complete") };
      this.#server.put({ ...job, status });
    }
    for (const set of this.#server.named("JobSet", name))
      this.#server.put({
        ...set,
        status: { terminalState: "Completed", conditions: conditions("Completed") },
      });
  }
}
