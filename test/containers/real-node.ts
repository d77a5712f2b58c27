import { execFile } from "node:child_process";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { V1Node, V1Pod } from "@kubernetes/client-node";
import { DEVICE_GATES } from "../../src/sandbox/component-flags.ts";
import type { ControlPlane } from "../../src/sandbox/control-plane.ts";
import { Supervisor } from "../../src/sandbox/supervisor.ts";
import { relayWithCdi } from "./cdi.ts";
import { buildImage, type Image } from "./image.ts";

const run = promisify(execFile);

/** The address that `isolate` gives its bridge. */
export const NODE_IP = "10.77.0.1";
export const NODE = "real";
const SOCKET = "/run/containerd/containerd.sock";
const RELAY = "/run/berth/cri.sock";
const PAUSE = "berth.test/pause:1";

/** From Debian's busybox-static. */
export const BUSYBOX = "/bin/busybox";

interface Options {
  readonly images: readonly Image[];
  /** Folders of the host that every container sees, read-only. They spare the images gigabytes. */
  readonly borrowed: readonly string[];
  /** Containers get the devices of their claims, and of the extended resources that a class backs. */
  readonly devices?: boolean;
}

/** Starts containerd and a kubelet, and resolves once the node is ready. */
export async function startRealNode(
  plane: ControlPlane,
  { images, borrowed, devices }: Options,
): Promise<Supervisor> {
  if (process.env.BERTH_ISOLATED !== "true")
    throw new Error("A kubelet would change this machine. Run these tests with `npm run test:containers`.");
  const supervisor = await Supervisor.create("berth-node-");
  const { dir } = supervisor;
  const write = async (name: string, content: string | object): Promise<string> => {
    await mkdir(dirname(join(dir, name)), { recursive: true });
    await writeFile(join(dir, name), typeof content === "string" ? content : JSON.stringify(content));
    return join(dir, name);
  };

  const spec = await write("base-spec.json", await baseSpec(borrowed));
  const network = await write("cni/pods.conflist", POD_NETWORK);
  const config = await write("containerd.toml", containerdConfig(dir, spec, dirname(network)));
  await supervisor.start("containerd", [`--config=${config}`], () => ctr("--connect-timeout=1s", "version"));

  const pause = {
    name: PAUSE,
    files: { [BUSYBOX]: await readFile(BUSYBOX) },
    config: { Entrypoint: [BUSYBOX, "sleep", "1d"] },
  };
  for (const image of [pause, ...images]) await ctr("images", "import", await buildImage(image, dir));

  if (devices) await relayWithCdi(RELAY, SOCKET);
  const flags = [
    `--container-runtime-endpoint=unix://${devices ? RELAY : SOCKET}`,
    ...(devices ? [DEVICE_GATES] : []),
    `--config=${await write("kubelet.json", KUBELET_CONFIG)}`,
    `--kubeconfig=${plane.kubeconfig}`,
    `--hostname-override=${NODE}`,
    `--node-ip=${NODE_IP}`,
  ];
  await supervisor.start(join(dirname(plane.binaries["kube-apiserver"]), "kubelet"), flags, async () => {
    const { status } = await plane.client.get<V1Node>(`/api/v1/nodes/${NODE}`);
    const ready = status?.conditions?.find(({ type }) => type === "Ready");
    if (ready?.status !== "True") throw new Error(ready?.message);
  });
  return supervisor;
}

/** What a container has printed. */
export async function logOf({ metadata }: V1Pod, container: string): Promise<string> {
  const dir = `/var/log/pods/${metadata!.namespace}_${metadata!.name}_${metadata!.uid}/${container}`;
  const runs = await readdir(dir).catch(() => []);
  const logs = await Promise.all(runs.map((file) => readFile(join(dir, file), "utf8")));
  return logs.join("").replace(/^\S+ std(out|err) [FP] /gm, "");
}

function ctr(...args: string[]): Promise<{ stdout: string }> {
  return run("ctr", [`--address=${SOCKET}`, "--namespace=k8s.io", ...args]);
}

/** containerd's defaults for a container, and the borrowed folders. */
async function baseSpec(borrowed: readonly string[]): Promise<object> {
  const { stdout } = await run("ctr", ["oci", "spec"]);
  const spec = JSON.parse(stdout);
  const binds = borrowed.map((source) => ({
    source,
    destination: source,
    type: "bind",
    options: ["rbind", "ro"],
  }));
  // Kubernetes mounts nothing at /run, and sets no limits.
  const mounts = spec.mounts.filter(({ destination }: { destination: string }) => destination !== "/run");
  return { ...spec, process: { ...spec.process, rlimits: [] }, mounts: [...mounts, ...binds] };
}

function containerdConfig(dir: string, spec: string, networks: string): string {
  return `
version = 2
root = "${dir}/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE}"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "${networks}" }
containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", base_runtime_spec = "${spec}" }
`;
}

const POD_NETWORK = {
  cniVersion: "1.0.0",
  name: "pods",
  plugins: [
    {
      type: "bridge",
      bridge: "berth0",
      ipam: { type: "host-local", subnet: "10.77.0.0/24", gateway: NODE_IP, routes: [{ dst: "0.0.0.0/0" }] },
    },
  ],
};

const KUBELET_CONFIG = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  // For logs and forwarded ports. Nothing outside the test's own network can reach it.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
  clusterDNS: [NODE_IP],
  clusterDomain: "cluster.local",
  cgroupDriver: "cgroupfs",
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  failCgroupV1: false,
  makeIPTablesUtilChains: false,
  imageGCHighThresholdPercent: 100,
  evictionHard: { "nodefs.available": "0%", "imagefs.available": "0%" },
  volumePluginDir: "/var/lib/kubelet/volume-plugins",
  resolvConf: "",
};
