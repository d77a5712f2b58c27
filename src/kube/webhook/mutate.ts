import type { V1Container, V1ObjectMeta, V1PodSpec } from "@kubernetes/client-node";
import type { Labels } from "../../core/model/labels.ts";
import { SHARED_DIR, VARIABLES } from "../../probe/layout.ts";
import {
  COORDINATION,
  completionIndex,
  GATE,
  isBerthContainer,
  OBSERVE,
  PROBE_CONTAINER,
  ROLE,
} from "../marks/coordination.ts";
import { isBatch, writtenForFluence } from "../marks/fluence.ts";
import { truth } from "../marks/mark-values.ts";
import { poolTypeOf } from "../marks/pool-marks.ts";
import { marksOf } from "../objects/marks.ts";
import { hidesPythonPath, recorderContainer, stageContainer, withHook } from "./hook.ts";
import { withDefaults, withOverrides } from "./named-lists.ts";
import { alongside, bareProbe, type ReportTarget, restartsAlways, TOKEN_VOLUME } from "./probe.ts";
import { SHARED_MOUNT, type SidecarResources, sidecarSettingsFor } from "./sidecar-settings.ts";
import { fromField, poolVariables, rehearsalVariables, sharedVariables } from "./variables.ts";

/** A pod on its way in. It has no UID yet, and may have no name. */
export interface NewPod {
  readonly metadata?: V1ObjectMeta;
  readonly spec: V1PodSpec;
}

/** What the webhook adds to pods. */
export interface Injection {
  readonly image: string;
  readonly sidecarResources: SidecarResources;
  /** The names of all pools' attributes. */
  readonly attributes: readonly string[];
  readonly reports: ReportTarget;
}

export type Verdict = { readonly spec: V1PodSpec } | { readonly refusal: string };

/** The spec that a pod is to have. It depends on nothing but its arguments, and a second call changes nothing. */
export function mutate(pod: NewPod, injection: Injection): Verdict {
  const marks = marksOf(pod.metadata);
  const firstOf = (names: readonly string[]): string =>
    names
      .map((name) => marks[name])
      .find(Boolean)
      ?.trim() ?? "";
  const batch = isBatch((name) => marks[name]);
  const shared = batch || firstOf(COORDINATION) === "shared";
  const probed = shared ? couldProduce(marks) : truth(firstOf(OBSERVE)) === true;
  const refusal = whyRefused(pod.spec, marks, shared, probed);
  if (refusal) return { refusal };

  const fluent = writtenForFluence(pod);
  const defaults = [...poolVariables(injection.attributes, fluent), ...rehearsalVariables(marks)];
  const overrides = shared ? sharedVariables(fluent, batch) : [];
  const withVariables = (container: V1Container): V1Container =>
    isBerthContainer(container)
      ? container
      : { ...container, env: withOverrides(withDefaults(container.env, defaults), overrides) };
  const spec: V1PodSpec = {
    ...pod.spec,
    containers: pod.spec.containers.map(withVariables),
    initContainers: pod.spec.initContainers?.map(withVariables),
    ...(shared && { schedulingGates: withDefaults(pod.spec.schedulingGates, [{ name: GATE }]) }),
  };
  if (!probed) return { spec };
  const injected = spec.containers.some(isProbe) ? spec : injectProbe(spec, marks, injection);
  const application = applicationOf(injected, marks);
  const containers = injected.containers.map((container) =>
    isProbe(container) ? alongside(application, container, injection.reports) : container,
  );
  return { spec: { ...injected, containers } };
}

/** The engine elects the producer: by its role, else completion index 0, else the oldest. */
function couldProduce(marks: Labels): boolean {
  const role = marks[ROLE]?.trim();
  return role ? role === "producer" : (completionIndex(marks) ?? 0) === 0;
}

function whyRefused(spec: V1PodSpec, marks: Labels, shared: boolean, probed: boolean): string | undefined {
  if (shared && spec.nodeName)
    return "A pod of a shared gang waits for Berth to place it. Remove spec.nodeName.";
  if (!probed) return undefined;
  if (shared && restartsAlways(spec) && marks["berth.dev/release"]?.trim() === "producer-exit")
    return "Under restartPolicy: Always the producer never exits. Use Never or OnFailure, or another berth.dev/release.";
  const inTheWay = spec.containers.find(({ volumeMounts }) =>
    volumeMounts?.some(({ name, mountPath }) => mountPath === SHARED_DIR && name !== SHARED_MOUNT.name),
  );
  return (
    inTheWay && `Container ${inTheWay.name} has a mount at ${SHARED_DIR}, which the probe needs. Move it.`
  );
}

/** Adds the shared volume, the hook and the probe. */
function injectProbe(spec: V1PodSpec, marks: Labels, { image, sidecarResources }: Injection): V1PodSpec {
  const wants = (mark: string): boolean => truth(marks[mark]?.trim() ?? "") ?? true;
  const hooked = wants("berth.dev/hook");
  const application = applicationOf(spec, marks);
  const sidecar = sidecarSettingsFor(spec, application, sidecarResources);

  const recorders = spec.containers.flatMap((container, i) =>
    wants("berth.dev/record-pythonpath") && hidesPythonPath(container)
      ? [recorderContainer(container, i, sidecarSettingsFor(spec, container, sidecarResources))]
      : [],
  );
  const connect = (container: V1Container): V1Container => ({
    ...container,
    env: withOverrides(hooked ? withHook(container.env ?? []) : container.env, [
      { name: VARIABLES.dir, value: SHARED_DIR },
      { name: VARIABLES.container, value: container.name },
      fromField(VARIABLES.podUid, "metadata.uid"),
    ]),
    volumeMounts: withDefaults(container.volumeMounts, [SHARED_MOUNT]),
  });
  const probeImage = marks["berth.dev/probe-image"]?.trim() || image;
  return {
    ...spec,
    // A token needs one. It is set already, unless the ServiceAccount admission plugin is off.
    serviceAccountName: spec.serviceAccountName || "default",
    volumes: withDefaults(spec.volumes, [{ name: SHARED_MOUNT.name, emptyDir: {} }, TOKEN_VOLUME]),
    initContainers: withDefaults(
      spec.initContainers,
      hooked ? [stageContainer(image, sidecar), ...recorders] : [],
    ),
    containers: [...spec.containers.map(connect), bareProbe(probeImage, spec, application, sidecar)],
  };
}

/** The container that submits, whose variables and credentials the probe shares. */
function applicationOf({ containers }: V1PodSpec, marks: Labels): V1Container {
  const own = containers.filter((container) => !isProbe(container));
  return (
    own.find(({ resources }) => Object.keys(resources?.requests ?? {}).some(poolTypeOf)) ??
    own.find(({ name }) => name === marks["kubectl.kubernetes.io/default-container"]) ??
    containers[0]!
  );
}

function isProbe({ name }: V1Container): boolean {
  return name === PROBE_CONTAINER;
}
