import { execFile } from "node:child_process";
import { createSocket } from "node:dgram";
import { connect, createServer, type NetConnectOpts } from "node:net";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import type { V1EndpointSlice, V1Service, V1ServicePort } from "@kubernetes/client-node";
import { pino } from "pino";
import { loadConnection } from "../../src/kube/client/kubeconfig.ts";
import { watch } from "../../src/kube/client/watch.ts";
import type { Metadata } from "../../src/kube/objects/wire.ts";
import type { ControlPlane } from "../../src/sandbox/control-plane.ts";
import { NODE_IP } from "./real-node.ts";

/** The sandbox's own range is on loopback, which in a pod is the pod's. */
export const SERVICE_RANGE = "10.96.0.0/16";

type Service = V1Service & { metadata: Metadata };

/** Stands in for kube-proxy and the cluster's DNS, for as long as this process lives. */
export async function playServices(plane: ControlPlane): Promise<void> {
  await promisify(execFile)("ip", ["route", "replace", "local", SERVICE_RANGE, "dev", "lo"]);
  const apiServer = new URL((await loadConnection(plane.kubeconfig)).server);
  const addresses = new Map<string, string>();
  const served = new Set<string>();

  async function backendOf({ metadata }: Service, { name }: V1ServicePort): Promise<NetConnectOpts> {
    if (metadata.name === "kubernetes") return { host: apiServer.hostname, port: Number(apiServer.port) };
    const { items } = await plane.client.get<{ items: V1EndpointSlice[] }>(
      `/apis/discovery.k8s.io/v1/endpointslices?labelSelector=kubernetes.io/service-name=${metadata.name}`,
    );
    const ready = items.flatMap(({ endpoints, ports }) => {
      const port = ports?.find((some) => some.name === name)?.port ?? 0;
      return (endpoints ?? []).flatMap((it) => (it.conditions?.ready ? { host: it.addresses[0], port } : []));
    });
    if (!ready[0]) throw new Error("no endpoint is ready");
    return ready[0];
  }

  function put(service: Service): void {
    const { clusterIP = "", ports = [] } = service.spec!;
    if (clusterIP === "None") return;
    addresses.set(`${service.metadata.name}.${service.metadata.namespace}.svc.cluster.local`, clusterIP);
    for (const port of ports.filter(({ port }) => !served.has(`${clusterIP}:${port}`))) {
      served.add(`${clusterIP}:${port.port}`);
      const proxy = createServer((caller) => {
        caller.on("error", () => {});
        backendOf(service, port)
          .then((backend) => pipeline(caller, connect(backend), caller))
          .catch(() => caller.destroy());
      });
      proxy.listen(port.port, clusterIP).unref();
    }
  }

  /** The names that a headless Service gives its pods. */
  function putHosts({ metadata, endpoints }: V1EndpointSlice & { metadata: Metadata }): void {
    const domain = `${metadata.labels?.["kubernetes.io/service-name"]}.${metadata.namespace}.svc.cluster.local`;
    for (const {
      hostname,
      conditions,
      addresses: [address],
    } of endpoints ?? [])
      if (hostname && address && conditions?.ready) addresses.set(`${hostname}.${domain}`, address);
  }

  const log = pino({ level: "silent" });
  await watch(plane.client, "/api/v1/services", { put, remove() {} }, { log }).ready;
  await watch(
    plane.client,
    "/apis/discovery.k8s.io/v1/endpointslices",
    { put: putHosts, remove() {} },
    { log },
  ).ready;
  const dns = createSocket("udp4", (query, from) =>
    dns.send(answer(query, addresses), from.port, from.address),
  );
  dns.bind(53, NODE_IP).unref();
}

/** To a query with one question, as RFC 1035 lays both out. It knows only IPv4 addresses. */
function answer(query: Buffer, addresses: ReadonlyMap<string, string>): Buffer {
  const labels: string[] = [];
  let at = 12;
  for (; query[at]; at += query[at]! + 1) labels.push(query.toString("ascii", at + 1, at + 1 + query[at]!));
  const address = addresses.get(labels.join("."));
  const given = address !== undefined && query.readUInt16BE(at + 1) === 1;

  const header = [...query.subarray(0, 2), 0x81, address ? 0x80 : 0x83, 0, 1, 0, Number(given), 0, 0, 0, 0];
  const record = given ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split(".").map(Number)] : [];
  return Buffer.from([...header, ...query.subarray(12, at + 5), ...record]);
}
