import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { connect } from "node:http2";
import { createConnection } from "node:net";
import { join } from "node:path";
import { callGrpc, serveGrpc } from "./grpc.ts";
import { field, fieldsOf, textOf } from "./protobuf.ts";

// The kubelet names a container's devices to the runtime, which looks them up in files of the Container Device
// Interface. containerd does so from 1.7 on, and Debian 12 has 1.6.

const SPECS = "/run/cdi";
const CREATE_CONTAINER = "/runtime.v1.RuntimeService/CreateContainer";
/** The numbers of fields in CreateContainerRequest, and in its ContainerConfig. */
const [CONFIG, DEVICES, CDI_DEVICES] = [2, 8, 17];

interface DeviceNode {
  readonly path: string;
  readonly hostPath: string;
}

interface Spec {
  readonly cdiVersion: string;
  readonly kind: string;
  readonly devices: readonly { name: string; containerEdits: { deviceNodes: readonly DeviceNode[] } }[];
}

/** Makes each known to the runtime as `kind=name`. It appears as `/dev/name`, and is the null device. */
export async function describeDevices(kind: string, names: readonly string[]): Promise<void> {
  const devices = names.map((name) => ({
    name,
    containerEdits: { deviceNodes: [{ path: `/dev/${name}`, hostPath: "/dev/null" }] },
  }));
  const spec: Spec = { cdiVersion: "0.5.0", kind, devices };
  await mkdir(SPECS, { recursive: true });
  await writeFile(join(SPECS, `${kind.replace("/", "-")}.json`), JSON.stringify(spec));
}

/** Passes the kubelet's calls on to the runtime, and adds the device nodes that a new container's CDI names stand for. */
export function relayWithCdi(socket: string, runtime: string): Promise<void> {
  const session = connect("http://localhost", { createConnection: () => createConnection(runtime) });
  // It ends with the runtime, whose supervisor reports a crash.
  session.on("error", () => {});
  return serveGrpc(socket, async (method, request) =>
    callGrpc(session, method, method === CREATE_CONTAINER ? await withDeviceNodes(request) : request),
  );
}

async function withDeviceNodes(request: Buffer): Promise<Buffer> {
  const named = fieldsOf(request, CONFIG).flatMap((config) => fieldsOf(config, CDI_DEVICES));
  const nodes = (await Promise.all(named.map((device) => nodesOf(textOf(device, 1))))).flat();
  const devices = nodes.map((it) => field(DEVICES, field(1, it.path), field(2, it.hostPath), field(3, "rw")));
  // A message that comes twice is merged.
  return Buffer.concat([request, field(CONFIG, ...devices)]);
}

async function nodesOf(id: string): Promise<readonly DeviceNode[]> {
  for (const file of await readdir(SPECS)) {
    const { kind, devices }: Spec = JSON.parse(await readFile(join(SPECS, file), "utf8"));
    const device = devices.find(({ name }) => id === `${kind}=${name}`);
    if (device) return device.containerEdits.deviceNodes;
  }
  throw new Error(`no CDI device is called ${id}`);
}
