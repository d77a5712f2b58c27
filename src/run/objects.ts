import type { V1Job, V1PodFailurePolicyRule, V1Service } from "@kubernetes/client-node";
import { formatDuration, SECOND } from "../core/base/duration.ts";
import { PLACED } from "../kube/kinds/job.ts";
import { GANG, GROUP_NAME } from "../kube/marks/dialects.ts";
import { GROUP_RESOURCES } from "../kube/marks/pool-marks.ts";
import { SUBMITTED_BY } from "../kube/marks/submitter.ts";
import { AFTER, TIME_LIMIT } from "../kube/objects/marks.ts";
import { podSpecOf } from "./pod/spec.ts";
import type { Request } from "./request/request.ts";

/** How many of an array's tasks have a pod at once, unless it says. */
const USUAL_THROTTLE = 1000;

export type Objects = readonly [V1Job] | readonly [V1Job, V1Service];

/** The Job and, if its pods must find each other, a headless Service. */
export function objectsOf(request: Request, namespace: string | undefined, submitter?: string): Objects {
  const { name, nodes, array } = request;
  const job: V1Job = {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name, namespace, annotations: marksOf(request, submitter) },
    spec: {
      completionMode: "Indexed",
      completions: array?.count ?? nodes,
      parallelism: array ? Math.min(array.count, array.throttle ?? USUAL_THROTTLE) : nodes,
      ...(array ? { backoffLimitPerIndex: 0 } : { backoffLimit: 0 }),
      // Otherwise a pod counts as failed from when it gets its notice, however it then exits.
      podReplacementPolicy: "Failed",
      podFailurePolicy: { rules: failureRulesOf(request) },
      template: { spec: podSpecOf(request) },
    },
  };
  if (nodes === 1) return [job];
  const service: V1Service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name, namespace },
    spec: {
      clusterIP: "None",
      publishNotReadyAddresses: true,
      selector: { "batch.kubernetes.io/job-name": name },
    },
  };
  return [job, service];
}

/** They go on the Job, since its template cannot be edited. */
function marksOf(request: Request, submitter: string | undefined): Record<string, string> {
  const { timeMs, minTimeMs, noticeMs, notBefore, licences = {} } = request;
  const marks = {
    [GANG]: `${(request.array?.count ?? 1) === 1}`,
    [GROUP_NAME]: request.groupName !== request.name && request.groupName,
    [TIME_LIMIT]: timeMs && formatDuration(timeMs),
    "berth.dev/min-time": minTimeMs && formatDuration(minTimeMs),
    "berth.dev/notice": noticeMs && formatDuration(noticeMs),
    "berth.dev/spares": request.spares && `${request.spares}`,
    "berth.dev/preemptible": request.preemptible && "true",
    "berth.dev/requeue-on-exit": request.requeueOnExit?.join(),
    [AFTER]: request.after?.join(),
    "berth.dev/not-before":
      notBefore && new Date(Math.ceil(notBefore / SECOND) * SECOND).toISOString().replace(".000", ""),
    [GROUP_RESOURCES]: Object.entries(licences)
      .map((entry) => entry.join("="))
      .join(),
    "berth.dev/hold": request.hold,
    "berth.dev/required-topology": request.topology,
    [SUBMITTED_BY]: submitter,
  };
  return Object.fromEntries(Object.entries(marks).flatMap(([mark, value]) => (value ? [[mark, value]] : [])));
}

/** The program's own failure counts, and the cluster's does not. The first rule that matches decides. */
function failureRulesOf({ requeueOnExit = [], noRequeue, noticeMs }: Request): V1PodFailurePolicyRule[] {
  const when = (action: string, type: string, status: string): V1PodFailurePolicyRule => ({
    action,
    onPodConditions: [{ type, status }],
  });
  const values = [...new Set(requeueOnExit)].sort((a, b) => a - b);
  return [
    // A notice is a disruption too.
    ...(noRequeue && !noticeMs ? [] : [when("Ignore", "DisruptionTarget", "True")]),
    ...(values.length > 0 ? [{ action: "Ignore", onExitCodes: { operator: "In", values } }] : []),
    when("Count", "ContainersReady", "False"),
    // What is left was rejected by its kubelet, and never ran.
    when("Ignore", PLACED, "True"),
  ];
}
