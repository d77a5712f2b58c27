import { dirname, join } from "node:path";
import type { Credentials } from "./credentials.ts";

/** Requests a second: high enough that a component is never held back by its own client. */
const UNLIMITED_QPS = 10_000;

const DEVICE_FEATURES = [
  "DeviceTaints",
  "PartitionableDevices",
  "ConsumableCapacity",
  "DeviceBindingConditions",
  "ExtendedResource",
];

/** For every component. Without it, the API server drops the fields of these features. */
export const DEVICE_GATES = `--feature-gates=${DEVICE_FEATURES.map((name) => `DRA${name}=true`).join(",")}`;
export const TAINT_RULES_API = "--runtime-config=resource.k8s.io/v1alpha3=true";

export function etcdFlags(dir: string, clientPort: number, peerPort: number): string[] {
  const clients = `http://127.0.0.1:${clientPort}`;
  const peers = `http://127.0.0.1:${peerPort}`;
  return [
    `--data-dir=${join(dir, "etcd")}`,
    `--listen-client-urls=${clients}`,
    `--advertise-client-urls=${clients}`,
    `--listen-peer-urls=${peers}`,
    `--initial-advertise-peer-urls=${peers}`,
    `--initial-cluster=default=${peers}`,
  ];
}

export function apiServerFlags(credentials: Credentials, port: number, etcdPort: number): string[] {
  return [
    `--etcd-servers=http://127.0.0.1:${etcdPort}`,
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    `--secure-port=${port}`,
    // Endpoints may not hold a loopback address.
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=127.96.0.0/16",
    `--cert-dir=${dirname(credentials.certificate)}`,
    `--token-auth-file=${credentials.tokenFile}`,
    "--authorization-mode=RBAC",
    `--service-account-key-file=${credentials.serviceAccountKey}`,
    `--service-account-signing-key-file=${credentials.serviceAccountKey}`,
    "--service-account-issuer=https://kubernetes.default.svc",
    // Each leaves work for a controller: a taint to lift from a new node, an account to make before a
    // namespace takes pods.
    "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount",
  ];
}

export function controllerManagerFlags(
  credentials: Credentials,
  dir: string,
  controllers: string[],
): string[] {
  return [
    `--kubeconfig=${credentials.kubeconfig}`,
    `--controllers=${controllers.join(",")}`,
    "--leader-elect=false",
    `--kube-api-qps=${UNLIMITED_QPS}`,
    `--kube-api-burst=${UNLIMITED_QPS}`,
    `--service-account-private-key-file=${credentials.serviceAccountKey}`,
    `--root-ca-file=${credentials.certificate}`,
    // It creates this folder, by default under /usr.
    `--flex-volume-plugin-dir=${join(dir, "volume-plugins")}`,
  ];
}

export function kubeSchedulerConfig(credentials: Credentials, schedulerName: string): object {
  return {
    apiVersion: "kubescheduler.config.k8s.io/v1",
    kind: "KubeSchedulerConfiguration",
    clientConnection: { kubeconfig: credentials.kubeconfig, qps: UNLIMITED_QPS, burst: UNLIMITED_QPS },
    leaderElection: { leaderElect: false },
    profiles: [{ schedulerName }],
  };
}

/** Has a component serve its health and metrics with the API server's certificate, and trust its tokens. */
export function servingFlags(credentials: Credentials, port: number): string[] {
  return [
    "--bind-address=127.0.0.1",
    `--secure-port=${port}`,
    `--tls-cert-file=${credentials.certificate}`,
    `--tls-private-key-file=${credentials.certificateKey}`,
    `--authentication-kubeconfig=${credentials.kubeconfig}`,
    "--authentication-skip-lookup",
    `--authorization-kubeconfig=${credentials.kubeconfig}`,
  ];
}
