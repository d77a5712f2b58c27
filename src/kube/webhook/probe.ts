import { isDeepStrictEqual } from "node:util";
import type { V1Container, V1EnvVar, V1PodSpec, V1Volume } from "@kubernetes/client-node";
import { VARIABLES } from "../../probe/layout.ts";
import { AUDIENCE, BRIEFED, PROBE_CONTAINER } from "../marks/coordination.ts";
import { withOverrides } from "./named-lists.ts";
import { SHARED_MOUNT, type SidecarSettings } from "./sidecar-settings.ts";
import { fromAnnotation } from "./variables.ts";

const TOKEN_MOUNT = { name: "berth-token", mountPath: "/var/run/secrets/berth.dev", readOnly: true };

/** The kubelet binds the token to the pod, and renews it. */
export const TOKEN_VOLUME: V1Volume = {
  name: TOKEN_MOUNT.name,
  projected: {
    sources: [{ serviceAccountToken: { audience: AUDIENCE, expirationSeconds: 3600, path: "token" } }],
  },
};

/** These describe the application's image, and could keep the probe's from starting. */
const OF_THE_IMAGE = /^(PATH|PYTHONPATH|NODE_OPTIONS|LD_\w+)$/;
/** Where vendors' SDKs look for credentials, below the home folder. */
const IN_HOME = /^(.*)\/\.(?:aws|qiskit|qnx)(?:\/|$)/;
const SERVICE_ACCOUNT_DIRS = /^\/var\/run\/secrets\//;

/** Where a probe reports, and whom it trusts there. */
export interface ReportTarget {
  readonly url: string;
  readonly ca: string;
}

export function restartsAlways({ restartPolicy = "Always" }: V1PodSpec): boolean {
  return restartPolicy === "Always";
}

/** It has none of the application's settings yet. */
export function bareProbe(
  image: string,
  spec: V1PodSpec,
  application: V1Container,
  sidecar: SidecarSettings,
): V1Container {
  const root = mayMountForRoot(spec, application) && { runAsUser: 0 };
  return {
    name: PROBE_CONTAINER,
    image,
    command: ["berth", "probe"],
    env: restartsAlways(spec) ? [{ name: VARIABLES.stay, value: "true" }] : undefined,
    ...sidecar,
    securityContext: { ...sidecar.securityContext, ...root },
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
}

/**
 * Gives the probe what the application has and it lacks, so that both find the same credentials. Another
 * webhook may have added to either since Berth last saw the pod.
 */
export function alongside(application: V1Container, probe: V1Container, target: ReportTarget): V1Container {
  const mounts = (application.volumeMounts ?? []).map((mount) =>
    mount.name === SHARED_MOUNT.name ? mount : { ...mount, readOnly: true, mountPropagation: undefined },
  );
  const inherited = [...homeOf(application), ...(application.env ?? [])].filter(
    ({ name }) => !OF_THE_IMAGE.test(name),
  );
  return {
    ...probe,
    env: withOverrides(
      union(probe.env, inherited, ({ name }) => name),
      [
        { name: VARIABLES.reportUrl, value: target.url },
        { name: VARIABLES.reportCa, value: target.ca },
        { name: VARIABLES.reportTokenFile, value: `${TOKEN_MOUNT.mountPath}/token` },
        fromAnnotation(VARIABLES.front, BRIEFED.front),
      ],
    ),
    envFrom: union(probe.envFrom, application.envFrom ?? [], (source) => source),
    volumeMounts: union(probe.volumeMounts, [...mounts, TOKEN_MOUNT], ({ mountPath }) => mountPath),
  };
}

/** An application that names no user is most often root, and mounts its secrets where only root can look. */
function mayMountForRoot(
  { securityContext: ofPod }: V1PodSpec,
  { securityContext, volumeMounts = [] }: V1Container,
): boolean {
  const { runAsUser, runAsNonRoot } = { ...ofPod, ...securityContext };
  return (
    runAsUser === undefined &&
    !runAsNonRoot &&
    volumeMounts.some(({ mountPath }) => !SERVICE_ACCOUNT_DIRS.test(mountPath))
  );
}

/** The application's `HOME` comes from its image, but a mount at `~/.aws` gives it away. */
function homeOf({ env = [], volumeMounts = [] }: V1Container): V1EnvVar[] {
  if (env.some(({ name }) => name === "HOME")) return [];
  const home = volumeMounts
    .map(({ mountPath }) => IN_HOME.exec(mountPath)?.[1])
    .find((it) => it !== undefined);
  return home === undefined ? [] : [{ name: "HOME", value: home || "/" }];
}

function union<T>(own: readonly T[] | undefined, more: readonly T[], keyOf: (item: T) => unknown): T[] {
  const lacks = (item: T): boolean => !own?.some((other) => isDeepStrictEqual(keyOf(other), keyOf(item)));
  return [...(own ?? []), ...more.filter(lacks)];
}
