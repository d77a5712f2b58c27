import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../src/core/base/duration.ts";
import { gang } from "../../test/support/manifests.ts";
import { NODE } from "./arena.ts";
import { costOf, launchBerth, SCHEDULER } from "./contenders.ts";
import { against } from "./figures.ts";

const NODES = 10_000;
const GROUPS = 14_286;
const GANG = 7;
const STORED = { resourceVersion: "1", creationTimestamp: "2026-01-01T00:00:00Z" };

interface Collection {
  readonly length: number;
  item(index: number): object;
}

const COLLECTIONS: Record<string, Collection> = {
  "/api/v1/nodes": {
    length: NODES,
    item: (i) => ({
      metadata: { ...STORED, uid: uid("a", i), name: `node-${i}` },
      spec: {},
      status: { allocatable: { ...NODE, pods: "110" }, conditions: [{ type: "Ready", status: "True" }] },
    }),
  },
  "/api/v1/pods": {
    length: GROUPS * GANG,
    item(i) {
      const shape = { gpus: 8, limit: "1h", spec: { schedulerName: SCHEDULER } };
      const pod = gang(`gang-${Math.floor(i / GANG)}`, GANG, shape)[i % GANG];
      return { ...pod, metadata: { ...pod?.metadata, ...STORED, uid: uid("b", i), namespace: "default" } };
    },
  },
};

/** The longest stall of `berth serve` in each step of its work, on a cluster too large for a real API server on one machine. */
export async function* stalls(): AsyncGenerator<string> {
  yield `${NODES} nodes and ${GROUPS * GANG} pods in ${GROUPS} gangs, from a stand-in API server, on the embedded database`;
  const folder = await mkdtemp(join(tmpdir(), "berth-stalls-"));
  const server = await standInApiServer();
  const berth = await launchBerth({ kubeconfig: await writeKubeconfig(folder, server) });
  const read = (path: string) => async (): Promise<void> => {
    const response = await fetch(berth.url + path);
    if (!response.ok) throw new Error(`GET ${path}: ${response.status}`);
    await response.arrayBuffer();
  };
  const steps = {
    "listing, planning and the first commit": () => berth.ready(),
    "bindings and statuses": () => sleep(5 * SECOND),
    "/v1/groups": read("/v1/groups"),
    "/v1/plan": read("/v1/plan"),
    "/metrics": read("/metrics"),
    "a restart": () => berth.restart(),
  };
  try {
    for (const [name, step] of Object.entries(steps)) {
      await step();
      const { stallMs } = await costOf(berth);
      yield `${name}: ${stallMs.toFixed(0)} ms ${against("50 ms", stallMs <= 50)}`;
    }
  } finally {
    await berth.stop();
    server.close().closeAllConnections();
    await rm(folder, { recursive: true });
  }
}

/** It lists in pages, accepts every write, and has no news for a watch. */
async function standInApiServer(): Promise<Server> {
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://localhost");
    if (request.method !== "GET") request.resume().on("end", () => response.end("{}"));
    else if (searchParams.has("watch")) {
      response.flushHeaders();
      setTimeout(() => response.end(), Number(searchParams.get("timeoutSeconds")) * SECOND).unref();
    } else response.end(JSON.stringify(pageOf(COLLECTIONS[pathname], searchParams)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

function pageOf(collection: Collection | undefined, query: URLSearchParams): object {
  const [from, length] = [Number(query.get("continue")), collection?.length ?? 0];
  const to = Math.min(length, from + Number(query.get("limit")));
  return {
    metadata: { resourceVersion: "1", continue: to < length ? `${to}` : undefined },
    items: Array.from({ length: to - from }, (_, i) => collection?.item(from + i)),
  };
}

async function writeKubeconfig(folder: string, server: Server): Promise<string> {
  const file = join(folder, "kubeconfig");
  const cluster = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  const contexts = [{ name: "it", context: { cluster: "it" } }];
  await writeFile(
    file,
    JSON.stringify({ "current-context": "it", contexts, clusters: [{ name: "it", cluster }] }),
  );
  return file;
}

function uid(kind: string, index: number): string {
  return `${kind}0000000-0000-4000-8000-${`${index}`.padStart(12, "0")}`;
}
