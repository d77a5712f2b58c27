import type { V1PodSpec, V1ResourceRequirements } from "@kubernetes/client-node";
import { SECOND } from "../../core/base/duration.ts";
import type { Request } from "../request/request.ts";
import { entrypointOf } from "./entrypoint.ts";
import { literal } from "./literal.ts";
import { variablesOf } from "./variables.ts";

export function podSpecOf(request: Request): V1PodSpec {
  const { name, nodes, noticeMs, mounts = [] } = request;
  const { command, args } = entrypointOf(request);
  // A claim that is named by two volumes of one pod may never mount.
  const claims = [...new Set(mounts.map(({ claim }) => claim))];
  return {
    schedulerName: request.schedulerName ?? "berth",
    restartPolicy: "Never",
    subdomain: nodes > 1 ? name : undefined,
    // So that the program is not process 1, which ignores every signal that it has no handler for.
    shareProcessNamespace: true,
    terminationGracePeriodSeconds: noticeMs && Math.ceil(noticeMs / SECOND),
    nodeSelector: request.selector,
    tolerations: request.tolerations?.slice(),
    priorityClassName: request.priorityClass,
    serviceAccountName: request.serviceAccount,
    containers: [
      {
        name: "main",
        image: request.image,
        command: command?.map(literal),
        args: args?.map(literal),
        workingDir: request.workdir,
        env: variablesOf(request),
        resources: resourcesOf(request),
        volumeMounts: [
          { name: "shm", mountPath: "/dev/shm" },
          ...mounts.map(({ claim, path, readOnly }) => ({
            name: `claim-${claims.indexOf(claim)}`,
            mountPath: path,
            readOnly,
          })),
        ],
      },
    ],
    volumes: [
      // A container's own has 64 MiB, which is too little for MPI, NCCL and data loaders.
      { name: "shm", emptyDir: { medium: "Memory" } },
      ...claims.map((claimName, i) => ({ name: `claim-${i}`, persistentVolumeClaim: { claimName } })),
    ],
  };
}

/** CPUs have no limit, since one would only throttle the job while cores are idle. */
function resourcesOf(request: Request): V1ResourceRequirements {
  const { cpus = "1", memory, disk, gpus, gpuResource = "nvidia.com/gpu" } = request;
  const limits = { ...(memory && { memory }), ...(gpus ? { [gpuResource]: `${gpus}` } : {}) };
  return { requests: { cpu: cpus, ...(disk && { "ephemeral-storage": disk }), ...limits }, limits };
}
