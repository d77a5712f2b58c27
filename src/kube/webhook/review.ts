import { isDeepStrictEqual } from "node:util";
import type { V1PodSpec } from "@kubernetes/client-node";
import { z } from "zod";
import type { AutostartTerms, NewWorkload } from "./autostart.ts";
import type { Addition } from "./json-patch.ts";
import { type Injection, mutate, type NewPod } from "./mutate.ts";
import { workloadPatch } from "./workload.ts";

export const ADMIT_PATH = "/v1/admit";
export const AUTOSTART_PATH = "/v1/autostart";

const hasContainers = z.object({ spec: z.object({ containers: z.array(z.looseObject({})).min(1) }) });

/** The API server has decoded the pod already, so it is taken as it is, unknown fields and all. */
export const AdmissionReview = z.object({
  request: z.object({
    uid: z.string(),
    object: z.custom<NewPod>((pod) => hasContainers.safeParse(pod).success, "must be a pod"),
  }),
});

export const WorkloadReview = z.object({
  request: z.object({
    uid: z.string(),
    userInfo: z.object({ username: z.string().optional() }).optional(),
    object: z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: z.looseObject({}) }),
  }),
});

export function answerForWorkload(
  { request: { uid, userInfo, object } }: z.infer<typeof WorkloadReview>,
  terms: AutostartTerms,
): object {
  return reviewWith(uid, {
    allowed: true,
    ...asPatch(workloadPatch(object as unknown as NewWorkload, userInfo?.username, terms)),
  });
}

export function answer(
  { request: { uid, object } }: z.infer<typeof AdmissionReview>,
  injection: Injection,
): object {
  const verdict = mutate(object, injection);
  const response =
    "refusal" in verdict
      ? { allowed: false, status: { code: 400, message: verdict.refusal } }
      : { allowed: true, ...asPatch(changesBetween(object.spec, verdict.spec)) };
  return reviewWith(uid, response);
}

function reviewWith(uid: string, response: object): object {
  return { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: { uid, ...response } };
}

function changesBetween(old: V1PodSpec, fresh: V1PodSpec): Addition[] {
  return Object.entries(fresh)
    .filter(([field, value]) => !isDeepStrictEqual(value, old[field as keyof V1PodSpec]))
    .map(([field, value]) => ({ op: "add", path: `/spec/${field}`, value }));
}

function asPatch(operations: readonly Addition[]): object | undefined {
  if (operations.length === 0) return undefined;
  return { patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(operations)).toString("base64") };
}
