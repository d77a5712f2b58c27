import type { V1Container, V1EnvVar } from "@kubernetes/client-node";
import { PATHS, SHARED_DIR } from "../../probe/layout.ts";
import { RECORDER_PREFIX, STAGE_CONTAINER } from "../marks/coordination.ts";
import { SHARED_MOUNT, type SidecarSettings } from "./sidecar-settings.ts";

const PYTHONPATH = "PYTHONPATH";
const USERS_PYTHONPATH = "BERTH_OWN_PYTHONPATH";
const HOOK_DIR = `${SHARED_DIR}/${PATHS.hookDir}`;

/** A static build, which Berth's image carries. Its copy gives a shell to images that have none. */
const BUSYBOX = "/bin/busybox";
const STAGED_BUSYBOX = `${SHARED_DIR}/busybox`;

/** A failure here must not fail the pod. */
const RECORD = 'printf %s "$PYTHONPATH" >"$1" || true';

/** Puts the hook first on `PYTHONPATH`, before whatever the spec has there. */
export function withHook(env: readonly V1EnvVar[]): V1EnvVar[] {
  const own = env.findLast(({ name }) => name === PYTHONPATH);
  if (!own) return [...env, { name: PYTHONPATH, value: HOOK_DIR }];
  return env.flatMap((variable) => (variable === own ? behindHook(own) : variable));
}

function behindHook(own: V1EnvVar): V1EnvVar[] {
  const path = (rest?: string): V1EnvVar => ({
    name: PYTHONPATH,
    value: rest ? `${HOOK_DIR}:${rest}` : HOOK_DIR,
  });
  if (mayBeAbsent(own)) return [path()];
  if (own.valueFrom) return [{ ...own, name: USERS_PYTHONPATH }, path(`$(${USERS_PYTHONPATH})`)];
  return [own.value?.split(":")[0] === HOOK_DIR ? own : path(own.value)];
}

/** Whether its `PYTHONPATH` could come from its image or from `envFrom`, neither of which admission can see. */
export function hidesPythonPath({ env }: V1Container): boolean {
  const own = env?.findLast(({ name }) => name === PYTHONPATH);
  return !own || mayBeAbsent(own);
}

function mayBeAbsent({ valueFrom }: V1EnvVar): boolean {
  return (valueFrom?.configMapKeyRef ?? valueFrom?.secretKeyRef)?.optional ?? false;
}

export function stageContainer(image: string, sidecar: SidecarSettings): V1Container {
  return {
    name: STAGE_CONTAINER,
    image,
    command: [BUSYBOX, "sh", "-c", `${BUSYBOX} cp ${BUSYBOX} ${STAGED_BUSYBOX} && exec berth probe stage`],
    volumeMounts: [SHARED_MOUNT],
    ...sidecar,
  };
}

/** Writes down the `PYTHONPATH` that the application would have had, for the hook to put back. */
export function recorderContainer(
  application: V1Container,
  number: number,
  sidecar: SidecarSettings,
): V1Container {
  const { name, image, imagePullPolicy, env, envFrom } = application;
  return {
    name: `${RECORDER_PREFIX}${number}`,
    image,
    imagePullPolicy,
    command: [STAGED_BUSYBOX, "sh", "-c", RECORD, "sh", `${SHARED_DIR}/${PATHS.pythonPathDir}/${name}`],
    env: env?.filter((variable) => variable.name === PYTHONPATH),
    envFrom,
    volumeMounts: [SHARED_MOUNT],
    ...sidecar,
  };
}
