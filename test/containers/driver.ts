import type { ResourceV1ResourceClaim } from "@kubernetes/client-node";
import type { KubeClient } from "../../src/kube/client/client.ts";
import { DEVICE_API, DRIVER } from "../support/devices.ts";
import { describeDevices } from "./cdi.ts";
import { GrpcError, serveGrpc, UNIMPLEMENTED } from "./grpc.ts";
import { field, fieldsOf, textOf } from "./protobuf.ts";

/** The kubelet looks for plugins in this folder, and then calls each on the same socket. */
const SOCKET = `/var/lib/kubelet/plugins_registry/${DRIVER}.sock`;
const REGISTRATION = "/pluginregistration.Registration";
const PLUGIN = "/k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin";
const CDI_KIND = `${DRIVER}/gpu`;

/** The node's half of a DRA driver. As real ones do, it reads from each claim which devices the scheduler chose. */
export class Driver {
  registered = false;
  /** The UIDs of the claims that the kubelet has had it prepare, and not yet unprepare. */
  readonly prepared = new Set<string>();
  readonly #client: KubeClient;

  static async start(client: KubeClient, devices: readonly string[]): Promise<Driver> {
    const driver = new Driver(client);
    await describeDevices(CDI_KIND, devices);
    await serveGrpc(SOCKET, async (method, request) => Buffer.concat(await driver.#answer(method, request)));
    return driver;
  }

  private constructor(client: KubeClient) {
    this.#client = client;
  }

  async #answer(method: string, request: Buffer): Promise<Buffer[]> {
    switch (method) {
      case `${REGISTRATION}/GetInfo`:
        return [field(1, "DRAPlugin"), field(2, DRIVER), field(4, "v1.DRAPlugin")];
      case `${REGISTRATION}/NotifyRegistrationStatus`:
        this.registered = textOf(request, 2) === "";
        return [];
      case `${PLUGIN}/NodePrepareResources`:
        return Promise.all(fieldsOf(request, 1).map((claim) => this.#prepare(claim)));
      case `${PLUGIN}/NodeUnprepareResources`:
        return fieldsOf(request, 1).map((claim) => this.#unprepare(claim));
      default:
        throw new GrpcError(UNIMPLEMENTED, method);
    }
  }

  async #prepare(claim: Buffer): Promise<Buffer> {
    const [namespace, uid, name] = [textOf(claim, 1), textOf(claim, 2), textOf(claim, 3)];
    const path = `${DEVICE_API}/namespaces/${namespace}/resourceclaims/${name}`;
    const { status } = await this.#client.get<ResourceV1ResourceClaim>(path);
    const devices = (status?.allocation?.devices?.results ?? []).map(({ request, pool, device }) =>
      field(1, field(1, request), field(2, pool), field(3, device), field(4, `${CDI_KIND}=${device}`)),
    );
    this.prepared.add(uid);
    return outcome(uid, devices);
  }

  #unprepare(claim: Buffer): Buffer {
    const uid = textOf(claim, 2);
    this.prepared.delete(uid);
    return outcome(uid, []);
  }
}

/** An entry of a reply's map of claims. */
function outcome(uid: string, devices: Buffer[]): Buffer {
  return field(1, field(1, uid), field(2, ...devices));
}
