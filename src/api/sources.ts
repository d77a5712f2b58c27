import type { Capacity } from "../engine/ports/capacity.ts";
import type { Steering } from "../engine/ports/steering.ts";
import type { Archive } from "../engine/ports/store.ts";
import type { Queue, TenantView } from "../engine/ports/view.ts";
import type { Scheduler } from "../engine/scheduler.ts";
import { Problem } from "../http/problem.ts";
import type { Lookup } from "../kube/cache/catalog.ts";
import type { WorkloadTerms } from "../kube/manifests/terms.ts";
import type { ScaleUps } from "../kube/scale-up/status.ts";
import type { Access } from "./access.ts";

/** What the routes read, and who may. */
export interface Sources {
  readonly queue: Queue;
  readonly capacity: Capacity;
  readonly steering: Steering;
  readonly tenants: () => TenantView[];
  /** What is doubtful about the tenants and flavors, given the nodes. */
  readonly warnings: () => readonly string[];
  /** This Berth only watches and plans. */
  readonly shadow: boolean;
  /** The cluster's namespaces and volumes, which a shape can refer to. */
  readonly lookup: () => Lookup;
  readonly workloads: WorkloadTerms;
  readonly scaleUps: ScaleUps;
  /** Nothing while the database is waited for. */
  readonly archive: () => Archive | undefined;
  readonly access: Access;
}

/** Those that a scheduler supplies. */
export function sourcesIn(
  scheduler: Scheduler,
): Pick<Sources, "queue" | "capacity" | "steering" | "tenants"> {
  const { capacity, steering } = scheduler;
  return { queue: scheduler, capacity, steering, tenants: () => scheduler.tenants() };
}

/** Call it again after an `await`: a queue that is being read anew would look empty. */
export function requireReady(queue: Queue): void {
  if (!queue.ready)
    throw new Problem(503, "Berth is not ready: it is still reading the cluster or its database");
}

export async function fromArchive<T>(
  { archive, queue }: Sources,
  read: (archive: Archive) => Promise<T>,
): Promise<T> {
  const open = archive();
  if (!open) throw new Problem(503, "Berth is waiting for its database");
  // A group that has just ended has left the queue, and is not in the archive until its cycle commits.
  await queue.committed();
  return read(open).catch((cause) => {
    // A search that its caller has given up is no fault to log.
    if (cause?.name === "AbortError") throw new Problem(408, "the request was given up");
    throw new Problem(503, "Berth cannot read its database", { cause });
  });
}
