import type { Marks } from "../../engine/ports/cluster.ts";
import type { Lookup, Source } from "../cache/catalog.ts";
import { controllerOf } from "../kinds/kind.ts";
import type { Network } from "../kinds/network.ts";
import type { KubePod } from "../objects/wire.ts";
import type { Lineage } from "../workloads/owners.ts";
import type { ReadMark } from "./mark-values.ts";
import type { PodGroup } from "./pod-groups.ts";

// What a dialect is, and the parts that several are made of.

export const GROUP_SIZE = "berth.dev/group-size";

export interface Subject extends Lineage {
  readonly pod: KubePod;
  readonly lookup: Lookup;
  /** An annotation or label of the pod, or else of its owners. */
  mark(name: string): string | undefined;
  readonly read: ReadMark;
  /** Holds the gang, for marks that are each good and cannot stand together. */
  fault(message: string): void;
}

/** The gang that one dialect puts a pod in. */
export interface Membership
  extends Pick<Marks, "implicit" | "independent" | "podGroup" | "tasks" | "minResources"> {
  readonly group: string;
  /** The mark that holds the name, where a user wrote it. */
  readonly namedBy?: string;
  /** As written, and where. Without one, the pod's owner decides. */
  readonly size?: { readonly text: string; readonly source: string };
  readonly topology?: Marks["topology"];
  readonly network?: Network;
  /** What must exist before the size is known. */
  readonly awaits?: string;
}

export type Dialect = (subject: Subject) => Membership | undefined;

export function statedBy({ mark }: Subject, source: string): Membership["size"] {
  const text = mark(source);
  return text === undefined ? undefined : { text, source };
}

export function byMarks(groupMark: string, sizeMark: string): Dialect {
  return (subject) => {
    const group = subject.mark(groupMark);
    return group === undefined ? undefined : { group, namedBy: groupMark, size: statedBy(subject, sizeMark) };
  };
}

/** @param taskMark names the pod's task, where a PodGroup can have a minimum for each */
export function byPodGroup(
  nameOf: (subject: Subject) => string | undefined,
  sources: readonly Source<never, PodGroup>[],
  taskMark?: string,
): Dialect {
  return (subject) => {
    const name = nameOf(subject);
    if (!name) return undefined;
    const found = sources.map((source) => subject.lookup.get(source, subject.pod.metadata.namespace, name));
    return fromObject(name, `PodGroup ${name}`, found.find(Boolean), taskMark && subject.mark(taskMark));
  };
}

export function fromObject(
  group: string,
  source: string,
  podGroup: PodGroup | undefined,
  task?: string,
): Membership | undefined {
  if (!podGroup) return { group, awaits: source, podGroup: true };
  const { minimum, taskMinima, ...terms } = podGroup;
  if (minimum === undefined) return undefined;
  const tasks = taskMinima && { own: task, least: taskMinima };
  return { group, size: { text: `${minimum}`, source }, podGroup: true, tasks, ...terms };
}

/**
 * A gang that no mark names is its workload's, of whatever kind. A gang for each ReplicaSet would stall a rolling
 * update, which makes only a few new pods at a time.
 */
export function ownersGang({ pod, workload }: Subject, size: Membership["size"]): Membership | undefined {
  const owner = workload ?? controllerOf(pod);
  return size && owner && !workload?.groupPerReplica
    ? { group: owner.name, implicit: true, size }
    : undefined;
}
