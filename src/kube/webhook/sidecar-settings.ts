import type { V1Container, V1PodSpec, V1VolumeMount } from "@kubernetes/client-node";
import { SHARED_DIR } from "../../probe/layout.ts";

export const SHARED_MOUNT: V1VolumeMount = { name: "berth-shared", mountPath: SHARED_DIR };

/** What every container that Berth adds has, so that the pod passes whatever checks it passed without them. */
export type SidecarSettings = Required<Pick<V1Container, "resources" | "securityContext">>;

export interface SidecarResources {
  readonly cpu: string;
  readonly memory: string;
}

export function sidecarSettingsFor(
  spec: V1PodSpec,
  application: V1Container,
  sidecarResources: SidecarResources,
): SidecarSettings {
  const { runAsUser, runAsGroup, runAsNonRoot, seLinuxOptions, seccompProfile } =
    application.securityContext ?? {};
  const podHasProfile = spec.securityContext?.seccompProfile !== undefined;
  return {
    resources: {
      requests: matched(spec, "requests", sidecarResources),
      limits: matched(spec, "limits", sidecarResources),
    },
    securityContext: {
      runAsUser,
      runAsGroup,
      runAsNonRoot,
      seLinuxOptions,
      seccompProfile: seccompProfile ?? (podHasProfile ? undefined : { type: "RuntimeDefault" }),
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
  };
}

/**
 * States a figure just where the pod's own containers do, and the same one for request and limit. That keeps
 * its QoS class, and satisfies a quota that demands either. A figure for the whole pod is shared as it is.
 */
function matched(
  spec: V1PodSpec,
  kind: "requests" | "limits",
  sidecarResources: SidecarResources,
): Record<string, string> {
  const stated = (resource: string): boolean =>
    spec.containers.some(({ resources }) => resources?.[kind]?.[resource]) &&
    !(spec.resources?.requests?.[resource] ?? spec.resources?.limits?.[resource]);
  return Object.fromEntries(Object.entries(sidecarResources).filter(([resource]) => stated(resource)));
}
