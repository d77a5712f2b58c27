import { readFile } from "node:fs/promises";
import { pino } from "pino";
import { parse } from "yaml";
import type { ControlPlane, ControlPlaneOptions } from "../../src/sandbox/control-plane.ts";
import { playKubelet } from "../../src/sandbox/stand-in-nodes.ts";
import { Random } from "../../src/sim/random.ts";
import { DEVICE_API } from "../../test/support/devices.ts";
import { serveJson } from "../../test/support/json-server.ts";
import type { Postgres } from "../../test/support/postgres.ts";
import { chartAccount } from "./account.ts";
import { Customer } from "./customer.ts";
import { DeviceWitness } from "./device-witness.ts";
import { CLASS, TEMPLATES } from "./devices.ts";
import type { Admin } from "./feed.ts";
import { Fleet } from "./fleet.ts";
import { LicenceDesk } from "./licence-desk.ts";
import { Nodes } from "./nodes.ts";
import { inform } from "./watches.ts";
import { SEATS, Witness } from "./witness.ts";
import { Workload } from "./workload.ts";

export const CONTROL_PLANE: ControlPlaneOptions = {
  controllers: ["job-controller", "garbage-collector-controller", "resourceclaim-controller"],
  allDeviceFeatures: true,
};

export const URGENT = "urgent";

export interface Servers {
  readonly plane: ControlPlane;
  readonly postgres: Postgres;
}

export type Stage = Awaited<ReturnType<typeof setStage>>;

/** All that surrounds Berth, with no replica started yet. The caller must `clear` it. */
export async function setStage({ plane, postgres }: Servers, nodeCount: number, seed: number) {
  const [kubeconfig, databaseUrl] = [await chartAccount(plane), await postgres.createDatabase()];
  const random = new Random(seed);
  const nodes = new Nodes(plane.client, nodeCount, random);
  for (const name of nodes.all) await nodes.join(name);
  await plane.client.post("/apis/scheduling.k8s.io/v1/priorityclasses", {
    metadata: { name: URGENT },
    value: 1000,
  });
  await plane.client.post(`${DEVICE_API}/deviceclasses`, CLASS);
  for (const template of TEMPLATES)
    await plane.client.post(`${DEVICE_API}/namespaces/default/resourceclaimtemplates`, template);
  const kubelet = playKubelet(plane.client, { log: pino({ level: "silent" }) });

  const desk = new LicenceDesk(SEATS);
  const provider = await serveJson(desk.answer);
  const pools = [
    { name: "fixed", type: "fixed", capacity: SEATS },
    { name: "leased", type: "leased", provider: { url: provider.url, pollInterval: "1s" } },
  ];
  const fleet = new Fleet({ kubeconfig, databaseUrl, dir: plane.dir, pools });
  const admin = await adminOf(plane);
  const witness = new Witness((gang) => desk.served.has(`default/${gang}`));
  const deviceWitness = new DeviceWitness();
  const workload = new Workload(plane.client, witness, random);
  const customer = new Customer(fleet, workload, admin.token);

  const over = new AbortController();
  const running = [
    inform(witness, deviceWitness, admin, over.signal),
    workload.run(over.signal),
    customer.listen(over.signal),
  ];
  const clear = async (): Promise<void> => {
    over.abort();
    kubelet.stop();
    provider.close();
    await Promise.all([fleet.stop(), ...running]);
  };
  return {
    plane,
    postgres,
    databaseUrl,
    nodes,
    desk,
    fleet,
    random,
    witness,
    deviceWitness,
    workload,
    customer,
    clear,
  };
}

async function adminOf({ kubeconfig }: ControlPlane): Promise<Admin> {
  const { clusters, users } = parse(await readFile(kubeconfig, "utf8"));
  const { server, "certificate-authority": caFile } = clusters[0].cluster;
  return { server, ca: await readFile(caFile, "utf8"), token: users[0].user.token };
}
