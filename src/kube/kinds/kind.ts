import type { V1Container, V1OwnerReference, V1PodTemplateSpec } from "@kubernetes/client-node";
import type { Labels } from "../../core/model/labels.ts";
import type { EndCause, PodSetSpec, Workload } from "../../engine/ports/cluster.ts";
import type { Metadata, Wire } from "../objects/wire.ts";
import type { Edit, Edits, SparedPod, Sparing } from "./edit.ts";
import type { FailurePolicy } from "./job-failure.ts";
import type { Network } from "./network.ts";

/** What Berth knows of one kind of workload. */
export interface Kind<Raw = never> {
  /** The name of its collection. */
  readonly plural: string;
  /** It is no CRD, and Berth cannot work without the right to read it. */
  readonly essential?: boolean;
  /** It exists to run pods together, so it is a gang unless it is marked otherwise. */
  readonly gang?: boolean;
  /** It runs until it is deleted. */
  readonly service?: boolean;
  /** Its pod sets are those of the workloads that it makes. */
  readonly wraps?: boolean;
  /** A label by which its pods name it, where their owner references do not lead to it. */
  readonly nameLabel?: string;
  /** @param describePart reads a workload that is written inside this one */
  describe(object: Raw, describePart: (part: Part) => Description | undefined): Description;
  /** For a kind that deletes its pods at no cost when it is suspended. Unless it has an `end`, that is also how it is ended. */
  readonly suspension?: Suspension<Raw>;
  /** Has it make no more pods. */
  end?(object: Raw, cause: EndCause, now: number): Edits;
  /** Its controller lets the Jobs that it has made go on after its end, so Berth ends those with it. */
  readonly leavesJobs?: boolean;
  /** The subresource that `end` writes, which says what right it needs. */
  readonly endedBy?: Edit["subresource"];
  /** For a kind that counts its own pods' failures, and knows those pods by a finalizer. */
  readonly retries?: Retries<Raw>;
}

export interface Retries<Raw> {
  readonly finalizer: string;
  spare(object: Raw, pods: readonly SparedPod[]): Sparing;
  /** Has it judge a deleted pod only once that has exited, and lends it a retry for each of these that may ask to go on. */
  awaitExits(object: Raw, pods: readonly NotifiedPod[]): readonly Edit[];
  /** Takes back the retries that were lent for these pods. */
  recount(object: Raw, uids: readonly string[]): readonly Edit[];
}

export interface NotifiedPod {
  readonly uid: string;
  readonly requeueCodes?: readonly number[];
}

export interface Suspension<Raw> {
  /** The path to the field that suspends it. */
  readonly field: readonly string[];
  /** Its controller has acted on the suspension, so that lifting it would begin anew. */
  isSettled(object: Raw): boolean;
  /** Why this one cannot be suspended, if it cannot. */
  objection?(object: Raw): string | undefined;
  /** For a kind that is suspended only with certain settings: those fields of its spec, and whether it lacks them. */
  readonly needs?: { readonly spec: Readonly<Record<string, unknown>>; isLacking(object: Raw): boolean };
  /** For a kind whose own deadline starts again when it is resumed: since when that has run, and how to resume it with the rest. */
  readonly deadline?: {
    since(object: Raw): string | undefined;
    resume(object: Raw, patch: Edit["patch"], since: number | undefined, now: number): Edit[];
  };
}

/** What one object says of itself. */
export interface Description
  extends Pick<
    Workload,
    "begun" | "outcome" | "failedAt" | "revivedBy" | "leavesPods" | "groupPerReplica" | "tasks"
  > {
  readonly podSets: readonly PodSetTemplate[];
  /** How many of its pods must run together, where it states that. */
  readonly size?: number;
  /** For a kind with no `suspension` that others can still suspend. */
  readonly suspended?: boolean;
  /** Its failure policy names the condition `PLACED`. */
  readonly needsPlaced?: boolean;
  readonly failurePolicy?: FailurePolicy;
  /** It has several numbered tasks, and so is an array unless it is a gang. */
  readonly indexed?: boolean;
  /** When its own controller will end it, if it is still running then. */
  readonly deadline?: number;
}

export interface PodSetTemplate extends Omit<PodSetSpec, "marks" | "placeholder"> {
  readonly template: Template | undefined;
  /** Labels that its pods, and the objects that make them, are given. A pod is of the first set whose labels it has. */
  readonly labels?: Labels;
  /** The marks of the objects between the workload and its pods. */
  readonly inherited?: Labels;
  readonly numbering?: Numbering;
  /** What a Volcano Job will write in its PodGroup about these pods. */
  readonly network?: Network;
}

/** How a set's pods are numbered, where their index labels do not say all. */
export interface Numbering {
  /** The set whose pod has the index 0, if these pods are numbered together with that one. */
  readonly leader?: string;
  /** The index of the set's first pod. */
  readonly first?: number;
  /** What the index label of that pod says. */
  readonly labelledFrom?: number;
  /** The set is made of several Jobs, which each number this many pods from 0. */
  readonly perJob?: number;
}

export type Template = Wire<V1PodTemplateSpec>;

export interface Part {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata?: Partial<Metadata>;
}

/** A workload as the API server stores it, or as a file has it, where defaults may be missing. */
export interface Resource<Spec, Status = object> {
  metadata: Metadata & {
    ownerReferences?: V1OwnerReference[];
    managedFields?: { manager?: string; fieldsV1?: object }[];
    creationTimestamp?: string;
    deletionTimestamp?: string;
  };
  spec?: Spec;
  status?: Status & { conditions?: readonly Condition[] };
}

export type Owned = Resource<unknown>;

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly lastTransitionTime?: string;
}

/** The name of a kind's only pod set. */
export const MAIN = "main";

/** The name that a wrapper's part gives its pod sets. */
export function nameWithin(part: string, podSet: string): string {
  return `${part} ${podSet}`;
}

/** A pod set whose pods are all made at once, and each once. */
export function podSet(
  name: string,
  count: number,
  template: Template | undefined,
  labels?: Labels,
): PodSetTemplate {
  return { name, count, spent: 0, waves: false, template, labels };
}

/** The template with labels that a controller adds to its pods. */
export function withLabels(template: Template | undefined, labels: Labels): Template | undefined {
  return (
    template && {
      ...template,
      metadata: { ...template.metadata, labels: { ...labels, ...template.metadata?.labels } },
    }
  );
}

/** The template with a container that a controller adds to its pods. */
export function withContainer(
  template: Template | undefined,
  list: "containers" | "initContainers",
  container: Wire<V1Container>,
): Template | undefined {
  if (!template?.spec) return template;
  return { ...template, spec: { ...template.spec, [list]: [...(template.spec[list] ?? []), container] } };
}

export function kindIdOf({ apiVersion, kind }: Pick<Part, "apiVersion" | "kind">): string {
  return `${apiVersion} ${kind}`;
}

export function controllerOf({
  metadata,
}: {
  metadata: Pick<Owned["metadata"], "ownerReferences">;
}): V1OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** Each of these makes one workload after another, and is not read itself. */
const SERIES = [
  "batch/v1 CronJob",
  "ray.io/v1 RayCronJob",
  "sparkoperator.k8s.io/v1beta2 ScheduledSparkApplication",
];

export function isSeries(controller: V1OwnerReference): boolean {
  return SERIES.includes(kindIdOf(controller));
}

/** Why Berth must leave the object's spec alone, if another controller writes it. */
export function masterOf(object: Owned): string | undefined {
  const controller = controllerOf(object);
  return controller && !isSeries(controller) ? controller.kind : undefined;
}

export function conditionOf(
  { status }: Pick<Owned, "status">,
  types: readonly string[],
): Condition | undefined {
  return status?.conditions?.find(({ type, status }) => status === "True" && types.includes(type));
}

export function outcomeByConditions(
  object: Pick<Owned, "status">,
  success: readonly string[],
  failure: readonly string[],
): Workload["outcome"] {
  if (conditionOf(object, failure)) return "Failed";
  return conditionOf(object, success) && "Succeeded";
}

export function outcomeByPhase(
  phase = "",
  success: readonly string[],
  failure: readonly string[],
): Workload["outcome"] {
  if (failure.includes(phase)) return "Failed";
  return success.includes(phase) ? "Succeeded" : undefined;
}
