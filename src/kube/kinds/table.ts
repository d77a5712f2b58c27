import type { EndCause } from "../../engine/ports/cluster.ts";
import { appWrapper } from "./app-wrapper.ts";
import type { Edits } from "./edit.ts";
import { job } from "./job.ts";
import { jobSet } from "./job-set.ts";
import type { Description, Kind, Owned, Part } from "./kind.ts";
import { kindIdOf, masterOf } from "./kind.ts";
import { mpiJob, trainingJobs, trainJob } from "./kubeflow.ts";
import { leaderWorkerSet } from "./leader-worker-set.ts";
import { rayCluster, rayJob } from "./ray.ts";
import { deployment, replicaSet, statefulSet } from "./replicated.ts";
import { type SiteKind, siteKind } from "./site.ts";
import { sparkApplication } from "./spark.ts";
import { shelve } from "./suspension.ts";
import { volcanoJob } from "./volcano.ts";

const BUILT_IN: Readonly<Record<string, Kind>> = {
  "batch/v1 Job": job,
  "apps/v1 StatefulSet": statefulSet,
  "apps/v1 ReplicaSet": replicaSet,
  "apps/v1 Deployment": deployment,
  "jobset.x-k8s.io/v1alpha2 JobSet": jobSet,
  "kubeflow.org/v2beta1 MPIJob": mpiJob,
  ...Object.fromEntries(
    Object.entries(trainingJobs).map(([name, kind]) => [`kubeflow.org/v1 ${name}`, kind]),
  ),
  "trainer.kubeflow.org/v1alpha1 TrainJob": trainJob,
  "ray.io/v1 RayCluster": rayCluster,
  "ray.io/v1 RayJob": rayJob,
  "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet": leaderWorkerSet,
  "workload.codeflare.dev/v1beta2 AppWrapper": appWrapper,
  "sparkoperator.k8s.io/v1beta2 SparkApplication": sparkApplication,
  "batch.volcano.sh/v1alpha1 Job": volcanoJob,
};

/** A kind, and where its objects are. */
export interface KnownKind extends Kind {
  /** Its API version and name, such as `batch/v1 Job`. */
  readonly id: string;
  readonly apiVersion: string;
  readonly name: string;
  /** Of the collection, across namespaces. */
  readonly path: string;
}

/** Every kind of workload that Berth reads. A pod's workload is the topmost of these among its owners. */
export class Kinds {
  readonly #byId = new Map<string, KnownKind>();

  /** @param site the config's `workloadKinds`, each of which takes the place of a built-in kind of its API group and name */
  constructor(site: readonly SiteKind[] = []) {
    // Were an object watched in two versions, it would be read as two kinds in turn.
    const replaced = new Set(site.map((own) => withoutVersion(kindIdOf(own))));
    for (const [id, kind] of [
      ...Object.entries(BUILT_IN).filter(([id]) => !replaced.has(withoutVersion(id))),
      ...site.map((own) => [kindIdOf(own), siteKind(own)] as const),
    ]) {
      const [apiVersion = "", name = ""] = id.split(" ");
      this.#byId.set(id, { ...kind, id, apiVersion, name, path: `/apis/${apiVersion}/${kind.plural}` });
    }
  }

  get all(): KnownKind[] {
    return [...this.#byId.values()];
  }

  of(object: Pick<Part, "apiVersion" | "kind">): KnownKind | undefined {
    return this.#byId.get(kindIdOf(object));
  }

  withId(id: string): KnownKind | undefined {
    return this.#byId.get(id);
  }

  describe(kind: Kind, object: Owned): Description {
    return kind.describe(object as never, (part) => {
      const inner = this.of(part);
      return inner && this.describe(inner, part as never);
    });
  }
}

function withoutVersion(id: string): string {
  return id.replace(/\/\S+/, "");
}

export const BUILT_IN_KINDS = new Kinds();

/** The edits that have a workload make no more pods. */
export function endOf(kind: Kind, object: Owned, cause: EndCause, now: number): Edits {
  if (kind.end) return kind.end(object as never, cause, now);
  const master = masterOf(object);
  if (master) return { refusal: `${master} says when it is suspended` };
  return kind.suspension
    ? shelve(kind.suspension.field, object, cause)
    : { refusal: "its kind cannot be suspended" };
}
