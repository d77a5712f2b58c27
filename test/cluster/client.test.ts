import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { pino } from "pino";
import { expect, it, onTestFinished, vi } from "vitest";
import { KubeClient } from "../../src/kube/client/client.ts";
import { loadConnection } from "../../src/kube/client/kubeconfig.ts";
import { watch } from "../../src/kube/client/watch.ts";
import { useControlPlane } from "../support/control-plane.ts";

const plane = useControlPlane({ controllers: [] });

interface Stored {
  metadata: { name: string; uid: string; resourceVersion: string };
  data?: Record<string, string>;
}

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000 });

async function connect(): Promise<KubeClient> {
  const client = new KubeClient(await loadConnection(plane().kubeconfig));
  onTestFinished(() => client.close());
  return client;
}

async function namespace(name: string): Promise<string> {
  await plane().client.post("/api/v1/namespaces", { metadata: { name } });
  return `/api/v1/namespaces/${name}`;
}

const create = (path: string, name: string, rest: object = {}) =>
  plane().client.post<Stored>(path, { metadata: { name }, ...rest });

/** Keeps objects by name, as a consumer would, so that a removal out of order loses one. */
async function follow(client: KubeClient, path: string, optional = false) {
  const byName = new Map<string, Stored>();
  const seen: string[] = [];
  const names = new Map<string, string>();
  const watching = watch<Stored>(
    client,
    path,
    {
      put(object) {
        byName.set(object.metadata.name, object);
        names.set(object.metadata.uid, object.metadata.name);
        seen.push(`put ${object.metadata.name}`);
      },
      remove(uid) {
        byName.delete(names.get(uid)!);
        seen.push(`remove ${names.get(uid)}`);
      },
    },
    { log: pino({ level: "silent" }), optional, timing: { absentRetryMs: 100, longestRetryMs: 500 } },
  );
  onTestFinished(watching.stop);
  await watching.ready;
  return { byName, seen };
}

it("writes 1,200 objects over at most 64 connections, and lists them in three pages", async () => {
  const path = `${await namespace("many")}/configmaps`;
  const client = await connect();
  const connected = vi.fn();
  subscribe("undici:client:connected", connected);
  onTestFinished(() => void unsubscribe("undici:client:connected", connected));

  const names = Array.from({ length: 1200 }, (_, n) => `map-${n}`);
  await Promise.all(names.map((name) => client.post(path, { metadata: { name } })));
  expect(connected.mock.calls.length).toBeGreaterThan(0);
  expect(connected.mock.calls.length).toBeLessThanOrEqual(64);

  const get = vi.spyOn(client, "get");
  const { seen } = await follow(client, path);
  expect(seen.toSorted()).toEqual(names.map((name) => `put ${name}`).toSorted());
  expect(get).toHaveBeenCalledTimes(3);
});

it("follows each kind of write, and an object made again under its name", async () => {
  const { client } = plane();
  const path = `${await namespace("writes")}/configmaps`;
  const { byName, seen } = await follow(client, `${path}?fieldSelector=metadata.name%3Da`);

  await create(path, "unselected");
  const first = await create(path, "a");
  await client.put(`${path}/a`, { ...first, data: { n: "1" } });
  await expect(client.put(`${path}/a`, first)).rejects.toMatchObject({ status: 409, reason: "Conflict" });
  await client.patch(`${path}/a`, { data: { n: "2" } });
  await client.patch(`${path}/a`, { data: { n: "3" } }, "strategic");
  await client.patch(`${path}/a`, [{ op: "remove", path: "/data/n" }], "json");
  await client.delete(`${path}/a`, { preconditions: { uid: first.metadata.uid } });
  const second = await create(path, "a", { data: { long: "量🚢".repeat(100_000) } });

  await eventually(() => expect(seen).toEqual([...Array(5).fill("put a"), "remove a", "put a"]));
  expect(byName.get("a")).toEqual(second);
});

it("hears at once that a disruption budget forbids an eviction", async () => {
  const { client } = plane();
  const home = await namespace("budget");
  await create(`${home}/serviceaccounts`, "default");
  await create(`${home}/pods`, "a", { spec: { nodeName: "n", containers: [{ name: "c", image: "i" }] } });
  await client.patch(`${home}/pods/a/status`, { status: { phase: "Running" } });
  await create("/apis/policy/v1/namespaces/budget/poddisruptionbudgets", "all", {
    spec: { minAvailable: 1, selector: {} },
  });

  const startedAt = performance.now();
  const eviction = create(`${home}/pods/a/eviction`, "a", { apiVersion: "policy/v1", kind: "Eviction" });
  await expect(eviction).rejects.toMatchObject({ status: 429, causes: ["DisruptionBudget"] });
  expect(performance.now() - startedAt).toBeLessThan(5000);
});

it("picks up an optional resource once its CRD is installed", async () => {
  const path = "/apis/example.test/v1/boats";
  const { seen } = await follow(plane().client, path, true);
  await create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "boats.example.test", {
    spec: {
      group: "example.test",
      scope: "Cluster",
      names: { plural: "boats", kind: "Boat" },
      versions: [
        { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } },
      ],
    },
  });
  await eventually(() => create(path, "a", { apiVersion: "example.test/v1", kind: "Boat" }));
  await eventually(() => expect(seen).toEqual(["put a"]));
});

it("catches up after an outage in which an object was made again, and repeats nothing", async () => {
  const path = `${await namespace("outage")}/configmaps`;
  await create(path, "kept");
  await create(path, "remade");
  const client = await connect();
  const { byName, seen } = await follow(client, path);

  // Cut off until the server has restarted and forgotten its history, the watch has to list again.
  const cutOff = vi.spyOn(client, "stream").mockRejectedValue(new Error("unreachable"));
  const get = vi.spyOn(client, "get");
  const restart = () => plane().stopApiServer().then(plane().startApiServer);
  await restart();
  await plane().client.delete(`${path}/remade`);
  const remade = await create(path, "remade");
  await restart();
  cutOff.mockRestore();

  await eventually(() => expect(byName.get("remade")?.metadata.uid).toBe(remade.metadata.uid));
  expect(seen).toEqual(["put kept", "put remade", "remove remade", "put remade"]);
  expect(get).toHaveBeenCalled();
});
