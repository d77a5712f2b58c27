import type { V1OwnerReference } from "@kubernetes/client-node";
import type { GroupDetail } from "../../api/schemas.ts";
import { ensure } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import { ApiError } from "../../kube/client/api-error.ts";
import type { KubeClient } from "../../kube/client/client.ts";
import { controllerOf, type Owned } from "../../kube/kinds/kind.ts";
import { BUILT_IN_KINDS } from "../../kube/kinds/table.ts";
import { marksOf } from "../../kube/objects/marks.ts";
import type { KubePod } from "../../kube/objects/wire.ts";
import type { Target } from "../input/group-argument.ts";
import type { Sighting } from "./sighting.ts";
import { jobPath, type KubeJob } from "./user-cluster.ts";

/** The labels by which Jobs, StatefulSets and the operators number their pods. */
const INDEX = /\/(job-completion|replica|worker|task|pod|pod-group-pod)-index$/;

/** Finds a run's pods in Kubernetes. Berth knows only those that have not ended. */
export class RunPods {
  readonly #client: KubeClient;
  readonly #target: Target;
  /** By UID, the controller of each object that has been climbed through. */
  readonly #parents = new Map<string, Promise<V1OwnerReference | undefined>>();
  readonly #members = new Set<string>();
  #ownJob: Promise<KubeJob | undefined> | undefined;

  constructor(client: KubeClient, target: Target) {
    this.#client = client;
    this.#target = target;
  }

  /** In order of rank, and then of age. */
  async list({ group, job }: Sighting): Promise<KubePod[]> {
    const workloads = group?.workloads.filter(({ whole, name }) => whole || name === this.#target.name) ?? [];
    const uids = new Set([...workloads.map(({ uid }) => uid), ...(job ? [job.metadata.uid] : [])]);
    for (const { name } of group?.members ?? []) this.#members.add(name);

    const only =
      (group?.workloads.length ?? 1) === 1 ? (job ?? (await this.#jobOf(workloads[0]))) : undefined;
    const labels = only?.spec?.selector?.matchLabels;
    // Climbing costs a request for each owner, and a namespace keeps the pods of all its past Jobs.
    const mayClimb = (pod: KubePod): boolean => !group || !endedBefore(group, pod);
    const labelSelector = Object.entries(labels ?? {})
      .map((pair) => pair.join("="))
      .join();
    const { items } = await this.#client.get<{ items: KubePod[] }>(
      `/api/v1/namespaces/${encodeURIComponent(this.#target.namespace)}/pods?${new URLSearchParams({ labelSelector })}`,
    );
    const isOurs = async (pod: KubePod): Promise<boolean> => {
      if (uids.size === 0)
        return group !== undefined && (this.#members.has(pod.metadata.name) || wasIn(group, pod));
      return (
        this.#members.has(pod.metadata.name) ||
        workloads.some((it) => isLabelledBy(it, pod)) ||
        uids.has(controllerOf(pod)?.uid ?? "") ||
        (mayClimb(pod) && this.#descends(pod, uids))
      );
    };
    const ours = await Promise.all(items.map(isOurs));
    const created = ({ metadata }: KubePod): number => Date.parse(metadata.creationTimestamp ?? "");
    return items
      .filter((_, i) => ours[i])
      .sort((a, b) => (rankOf(a) ?? -1) - (rankOf(b) ?? -1) || created(a) - created(b));
  }

  /** For its selector, which spares a listing of the whole namespace. The run may go by another name. */
  async #jobOf(workload: GroupDetail["workloads"][number] | undefined): Promise<KubeJob | undefined> {
    if (workload?.kind !== "Job") return undefined;
    this.#ownJob ??= this.#client
      .get<KubeJob>(jobPath({ ...this.#target, name: workload.name }))
      .catch(() => undefined);
    const job = await this.#ownJob;
    return job?.metadata.uid === workload.uid ? job : undefined;
  }

  async #descends(pod: KubePod, uids: ReadonlySet<string>): Promise<boolean> {
    // Owner references can be written in a circle.
    const seen = new Set<string>();
    for (let owner = controllerOf(pod); owner && !seen.has(owner.uid); owner = await this.#parentOf(owner)) {
      if (uids.has(owner.uid)) return true;
      seen.add(owner.uid);
    }
    return false;
  }

  #parentOf(owner: V1OwnerReference): Promise<V1OwnerReference | undefined> {
    return ensure(this.#parents, owner.uid, async () => {
      const kind = BUILT_IN_KINDS.of(owner);
      if (!kind) return undefined;
      const [namespace, name] = [this.#target.namespace, owner.name].map(encodeURIComponent);
      const path = `/apis/${kind.apiVersion}/namespaces/${namespace}/${kind.plural}/${name}`;
      return this.#client.get<Owned>(path).then(controllerOf, (error) => {
        if (error instanceof ApiError && error.status < 500) return undefined;
        this.#parents.delete(owner.uid);
        throw error;
      });
    });
  }
}

export function rankOf(pod: KubePod): number | undefined {
  const { metadata } = pod;
  const stated = Object.entries(marksOf(metadata)).find(([name]) => INDEX.test(name))?.[1];
  const handmade = !controllerOf(pod) && !metadata.generateName;
  const text = stated ?? (handmade ? /-(\d+)$/.exec(metadata.name)?.[1] : undefined);
  return text === undefined ? undefined : Number(text);
}

/** Some operators' pods name their workload only in a label. */
function isLabelledBy({ kind, name }: GroupDetail["workloads"][number], { metadata }: KubePod): boolean {
  const label = BUILT_IN_KINDS.all.find((known) => known.name === kind)?.nameLabel;
  return label !== undefined && metadata.labels?.[label] === name;
}

/** For a group that no workload answers for: the pod names it, in any dialect, and was there while it was. */
function wasIn(group: GroupDetail, pod: KubePod): boolean {
  const [{ name, endedAt }, { metadata }] = [group, pod];
  const named = Object.entries(marksOf(metadata)).some(
    ([mark, value]) => value === name && mark.includes("group"),
  );
  const tooLate = endedAt !== null && Date.parse(metadata.creationTimestamp ?? "") > Date.parse(endedAt);
  return (named || metadata.name === name) && !endedBefore(group, pod) && !tooLate;
}

function endedBefore({ createdAt }: GroupDetail, { status }: KubePod): boolean {
  const finishedAt = status?.containerStatuses?.[0]?.state?.terminated?.finishedAt;
  return finishedAt !== undefined && Date.parse(finishedAt) + SECOND < Date.parse(createdAt);
}
