import type { V1Container, V1ContainerState, V1ContainerStatus } from "@kubernetes/client-node";
import { largest } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import { type Wait, waitFor } from "../../core/model/reasons.ts";
import { GRACE_MS } from "../../core/timeline/booking.ts";
import type { Lookup } from "../cache/catalog.ts";
import type { ClaimAddress } from "../devices/api.ts";
import { deviceRules } from "../devices/pod-devices.ts";
import { failureOf } from "../kinds/job-failure.ts";
import { controllerOf } from "../kinds/kind.ts";
import { GATE } from "../marks/coordination.ts";
import { writtenForFluence } from "../marks/fluence.ts";
import { readMarks } from "../marks/marks.ts";
import { isRoleVariable } from "../marks/shared-marks.ts";
import { noticeWarningOf } from "../marks/timing.ts";
import { keepMarks } from "../objects/marks.ts";
import type { KubePod, Wire } from "../objects/wire.ts";
import { volumeRules } from "../volumes/pod-volumes.ts";
import { type Lineage, lineageOf, NO_LINEAGE } from "../workloads/owners.ts";
import type { ControlledPod } from "../workloads/writer.ts";
import { ENDS_AT } from "./ending.ts";
import { readGranted } from "./granted.ts";
import { nodeRules } from "./node-rules.ts";
import { podRules } from "./pod-rules.ts";
import { FRESH_ROLES } from "./roles.ts";
import { isService } from "./service.ts";
import { exitOf, hasStarted, startupOf, troubleOf } from "./start.ts";
import { isUnique } from "./unique.ts";

const CONDITIONS_READ = [
  "PodScheduled",
  "Ready",
  "PodResizePending",
  "DisruptionTarget",
  "PodReadyToStartContainers",
];

export interface TranslatedPod extends ControlledPod {
  /** Its Job's failure policy looks for the condition `PLACED`. */
  readonly needsPlaced?: boolean;
  /** It was written for Fluence, and may read that one's annotations. */
  readonly fluent?: boolean;
  /** Only in a placeholder: the claims that its template names. */
  readonly statedClaims?: KubePod["spec"]["resourceClaims"];
  /** What it is to be told of marks that Berth ignores. */
  readonly warning?: string;
  /** The claim that Berth made for its plain resources. */
  readonly impliedClaim?: ClaimAddress;
}

/** Drops what scheduling never reads: it is most of a pod, and can hold secrets. */
export function trimPod({ metadata, spec, status = {} }: KubePod): KubePod {
  const container = ({
    name,
    env,
    resources,
    ports,
    restartPolicy,
    restartPolicyRules,
  }: Wire<V1Container>): Wire<V1Container> => ({
    name,
    env: env?.filter(isRoleVariable),
    resources: { requests: resources?.requests },
    ports: ports?.filter(({ hostPort }) => hostPort),
    restartPolicy,
    restartPolicyRules,
  });
  // Not spread syntax, which V8 takes ten times as long for where fields are added.
  return {
    metadata: Object.assign({}, metadata, {
      annotations: keepMarks(metadata.annotations),
      managedFields: undefined,
    }),
    spec: Object.assign({}, spec, {
      containers: spec.containers.map(container),
      initContainers: spec.initContainers?.map(container),
      ephemeralContainers: undefined,
      volumes: spec.volumes?.filter((volume) => !(volume.projected ?? volume.configMap ?? volume.secret)),
    }),
    status: {
      phase: status.phase,
      reason: status.reason,
      message: status.message,
      startTime: status.startTime,
      resourceClaimStatuses: status.resourceClaimStatuses,
      extendedResourceClaimStatus: status.extendedResourceClaimStatus,
      resources: status.resources,
      allocatedResources: status.allocatedResources,
      conditions: status.conditions?.filter(({ type }) => CONDITIONS_READ.includes(type)),
      containerStatuses: status.containerStatuses?.map(trimContainerStatus),
      initContainerStatuses: status.initContainerStatuses?.map(trimContainerStatus),
    },
  };
}

function trimContainerStatus(status: Wire<V1ContainerStatus>): Wire<V1ContainerStatus> {
  const trim = ({ waiting, running, terminated }: Wire<V1ContainerState> = {}): Wire<V1ContainerState> => ({
    waiting: waiting && { reason: waiting.reason },
    running,
    terminated: terminated && { exitCode: terminated.exitCode, finishedAt: terminated.finishedAt },
  });
  const { name, resources, allocatedResources, state, lastState } = status;
  return {
    name,
    resources,
    allocatedResources,
    state: trim(state),
    lastState: trim(lastState),
  } as typeof status;
}

/** @param ours it names one of Berth's scheduler names */
export function translatePod(
  pod: KubePod,
  ours: boolean,
  lookup: Lookup,
  lineage = ours ? lineageOf(pod, lookup) : NO_LINEAGE,
  roles = FRESH_ROLES,
): TranslatedPod {
  const { metadata, spec, status } = pod;
  const { reach, drivers, disks, volumes, gate } = volumeRules(pod, lookup);
  const { ofNode, ofPools } = roles.requestsOf(pod);
  const bound = Boolean(spec.nodeName);
  const devices = deviceRules(pod, ofNode, ours && !bound, lookup);
  const graceMs = (spec.terminationGracePeriodSeconds ?? GRACE_MS / SECOND) * SECOND;
  const role = roles.roleOf({
    requests: devices.requests,
    claims: devices.claims,
    perpetual: isService(pod, lineage),
    graceMs,
    nodeRules: nodeRules(pod, { reach, drivers }),
    podRules: podRules(pod, disks, lookup),
  });
  const reading = ours ? readMarks(pod, ofPools, lookup, lineage) : undefined;
  const gangLimitMs = reading?.timeLimitMs ?? Infinity;
  const timeLimitMs = Math.min(gangLimitMs, (spec.activeDeadlineSeconds ?? Infinity) * SECOND);
  const scheduled = status?.conditions?.find(
    ({ type, status }) => type === "PodScheduled" && status === "True",
  );
  const createdAt = time(metadata.creationTimestamp);
  const boundAt = bound ? (time(scheduled?.lastTransitionTime ?? status?.startTime) ?? createdAt) : undefined;
  const phase = status?.phase === "Succeeded" ? "succeeded" : status?.phase === "Failed" ? "failed" : "live";
  const exited = reading && exitOf(pod);
  // Only the topmost workload's policy counts, since one above the Job may start it again.
  const policy = lineage.workload?.failurePolicy;
  return {
    uid: metadata.uid,
    namespace: metadata.namespace,
    name: metadata.name,
    labels: metadata.labels ?? {},
    role,
    volumes,
    rank: reading?.rank,
    unhealthy: unhealthy(pod),
    createdAt: createdAt ?? 0,
    node: spec.nodeName || undefined,
    boundAt,
    phase,
    endedAt: phase === "live" ? undefined : endOf(pod),
    started: hasStarted(pod),
    startup: ours && phase === "live" ? startupOf(pod, lookup) : undefined,
    unique: ours && metadata.deletionTimestamp !== undefined && isUnique(pod, lookup),
    trouble: reading && troubleOf(pod, reading.exitCodes),
    requeueCodes: reading?.marks.requeues ? reading.exitCodes.requeue : undefined,
    exited,
    fails: exited === "failed" && policy ? failureOf(pod, policy) : undefined,
    goneBy: time(metadata.deletionTimestamp),
    priority: spec.priority ?? 0,
    timeLimitMs: timeLimitMs === Infinity ? undefined : timeLimitMs,
    ownLimit: timeLimitMs < gangLimitMs,
    activeDeadlineMs: activeDeadlineOf(pod, lineage, boundAt ?? createdAt),
    endsAt: (ours && bound && time(metadata.annotations?.[ENDS_AT])) || undefined,
    fixed: metadata.ownerReferences?.some(({ kind }) => kind === "DaemonSet" || kind === "Node") ?? false,
    marks: reading?.marks,
    granted: bound && reading?.marks.pools ? readGranted(metadata.annotations) : undefined,
    resourceClaims: ours ? devices.uids : undefined,
    impliedClaim: ours ? devices.implied : undefined,
    needsPlaced: reading?.needsPlaced,
    warning: reading && (reading.warning ?? noticeWarningOf(reading.marks, graceMs)),
    controller: controllerOf(pod)?.uid,
    untracked: ours && metadata.deletionTimestamp !== undefined && !metadata.finalizers?.length,
    fluent: ours && writtenForFluence(pod),
    gate:
      ours && !bound
        ? (reading?.gate ?? gated(pod, Boolean(reading?.marks.shared)) ?? gate ?? devices.gate)
        : undefined,
  };
}

/** @param start its binding. Until that, its creation, since it can start no sooner */
function activeDeadlineOf(
  { spec }: KubePod,
  { owners }: Lineage,
  start: number | undefined,
): number | undefined {
  const leftMs =
    start === undefined ? [] : owners.map(({ deadline = Infinity }) => Math.max(0, deadline - start));
  const ms = Math.min((spec.activeDeadlineSeconds ?? Infinity) * SECOND, ...leftMs);
  return ms === Infinity ? undefined : ms;
}

/**
 * When the last of its containers stopped, if all of them say. A pod can fail while a container still reads as
 * running, and the kubelet gives the epoch for one that it has lost track of.
 */
function endOf({ status }: KubePod): number | undefined {
  const { initContainerStatuses: inits = [], containerStatuses: mains = [] } = status ?? {};
  const failedInInit = inits.some(({ state }) => state?.terminated?.exitCode);
  const ends = [...inits, ...mains]
    .filter(({ state }) => !(failedInInit && state?.waiting))
    .map(({ state }) => time(state?.terminated?.finishedAt) || undefined);
  const known = (failedInInit || mains.length > 0) && !ends.includes(undefined);
  return known ? largest(ends, (end) => end) : undefined;
}

function unhealthy({ status }: KubePod): TranslatedPod["unhealthy"] {
  if (status?.phase === "Pending") return "pending";
  return status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True")
    ? undefined
    : "unready";
}

/** Berth opens its own gate, but only for a pod that is still in a shared gang. */
function gated({ spec }: KubePod, shared: boolean): Wait | undefined {
  const gates = spec.schedulingGates?.map(({ name }) => name).filter((name) => !shared || name !== GATE);
  return gates?.length
    ? waitFor("SchedulingGated", `Held by a scheduling gate (${gates.join(", ")}).`)
    : undefined;
}

function time(text: string | undefined): number | undefined {
  return text ? Date.parse(text) : undefined;
}
