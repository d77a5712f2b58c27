import { findOrInstall, type Toolset } from "./toolset.ts";

const KUBERNETES_VERSION = "1.34.3";
const ETCD_VERSION = "3.4.16";

const CONTROL_PLANE = {
  title: "the local control plane",
  folder: `kubernetes-${KUBERNETES_VERSION}-etcd-${ETCD_VERSION}`,
  packages: [
    `kubernetes-server=${KUBERNETES_VERSION}`,
    `kubernetes-client=${KUBERNETES_VERSION}`,
    `etcd=${ETCD_VERSION}`,
  ],
  programs: ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"],
} as const satisfies Toolset;

/** The absolute path of each program. */
export type Binaries = Record<(typeof CONTROL_PLANE.programs)[number], string>;

/** Takes the programs from PATH if all are there, and otherwise from a pinned set that is installed once. */
export function findBinaries(env: NodeJS.ProcessEnv = process.env): Promise<Binaries> {
  return findOrInstall(CONTROL_PLANE, env);
}
