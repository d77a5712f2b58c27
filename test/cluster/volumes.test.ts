import type { V1PodSpec } from "@kubernetes/client-node";
import { pino } from "pino";
import { afterAll, afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { MINUTE } from "../../src/core/base/duration.ts";
import { KubeClient } from "../../src/kube/client/client.ts";
import { loadConnection } from "../../src/kube/client/kubeconfig.ts";
import { watch } from "../../src/kube/client/watch.ts";
import type { KubePod } from "../../src/kube/objects/wire.ts";
import { type KubeClaim, SELECTED_NODE } from "../../src/kube/volumes/claim.ts";
import { settleClaims } from "../../src/kube/volumes/claim-binding.ts";
import type { KubeVolume } from "../../src/kube/volumes/volume.ts";
import { addNode } from "../../src/sandbox/stand-in-nodes.ts";
import { Berth } from "../support/berth.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { GPU, gang, pod, type Shape } from "../support/manifests.ts";
import { waitFor } from "../support/wait-for.ts";

const PODS = "/api/v1/namespaces/default/pods";
const CLAIMS = "/api/v1/namespaces/default/persistentvolumeclaims";
const VOLUMES = "/api/v1/persistentvolumes";
const NODES = ["node-1", "node-2", "node-3"];
const DRIVER = "disks.example.com";

let berth: Berth;
const plane = useControlPlane(
  {
    controllers: ["persistentvolume-binder-controller", "ephemeral-volume-controller"],
    // Without that plugin's finalizers, what a test deletes is gone at once.
    apiServerFlags: ["--disable-admission-plugins=StorageObjectInUseProtection"],
  },
  async (started) => {
    const { client } = started;
    for (const name of NODES) await addNode(client, { name, allocatable: { [GPU]: "1" } });
    for (const [name, provisioner] of Object.entries({
      local: "kubernetes.io/no-provisioner",
      made: DRIVER,
    })) {
      const storageClass = { metadata: { name }, provisioner, volumeBindingMode: "WaitForFirstConsumer" };
      await client.post("/apis/storage.k8s.io/v1/storageclasses", storageClass);
    }
    berth = await Berth.start(started);
  },
);
afterAll(() => berth?.stop());
afterEach(async () => {
  if (berth)
    for (const path of [PODS, CLAIMS, VOLUMES]) await plane().client.delete(path, { gracePeriodSeconds: 0 });
});

const read = <T>(path: string) => plane().client.get<T>(path);
const claim = (name: string) => read<KubeClaim>(`${CLAIMS}/${name}`);
const create = (manifests: object[]) => Promise.all(manifests.map((each) => plane().client.post(PODS, each)));

function claimSpec(storageClassName: string, mode = "ReadWriteOnce") {
  return { storageClassName, accessModes: [mode], resources: { requests: { storage: "1Gi" } } };
}

async function addClaim(name: string, className: string, mode?: string): Promise<void> {
  await plane().client.post(CLAIMS, { metadata: { name }, spec: claimSpec(className, mode) });
}

function mounting(claimName: string): Partial<V1PodSpec> {
  return { volumes: [{ name: "data", persistentVolumeClaim: { claimName } }] };
}

/** By default each pod fills a node. Each gets a claim of its own, `<pod>-data`. */
function withScratch(className: string, gpus = 1): Shape {
  const ephemeral = { volumeClaimTemplate: { spec: claimSpec(className) } };
  return { gpus, spec: { volumes: [{ name: "data", ephemeral }] } };
}

async function addVolume(name: string, nodes: string[], spec: object): Promise<void> {
  const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "In", values: nodes }];
  const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions }] } };
  await plane().client.post(VOLUMES, { metadata: { name }, spec: { nodeAffinity, ...spec } });
}

async function addLocalVolume(name: string, node: string, storage = "1Gi"): Promise<void> {
  const spec = { storageClassName: "local", accessModes: ["ReadWriteOnce"], local: { path: "/data" } };
  await addVolume(name, [node], { ...spec, capacity: { storage } });
  // A gang that waits can take it before it is ever seen as available.
  await waitFor(`${name} to be in service`, () => read<KubeVolume>(`${VOLUMES}/${name}`), {
    until: ({ status }) => status?.phase === "Available" || status?.phase === "Bound",
  });
}

function selectedNode(name: string): Promise<string> {
  return waitFor(`a node for ${name}`, async () => (await claim(name)).metadata.annotations?.[SELECTED_NODE]);
}

/** Does as a provisioner does once it is asked. Returns the node that it was asked for. */
async function provision(name: string, reach?: string[]): Promise<string> {
  const node = await selectedNode(name);
  const { metadata, spec } = await claim(name);
  await addVolume(`for-${name}`, reach ?? [node], {
    storageClassName: spec!.storageClassName,
    accessModes: spec!.accessModes,
    capacity: { storage: "1Gi" },
    claimRef: { namespace: "default", name, uid: metadata.uid },
    csi: { driver: DRIVER, volumeHandle: name },
  });
  return node;
}

async function failToProvision(name: string): Promise<void> {
  await selectedNode(name);
  await plane().client.patch(`${CLAIMS}/${name}`, { metadata: { annotations: { [SELECTED_NODE]: null } } });
}

/** Of the bound pods, by name. */
async function placement(): Promise<Record<string, string>> {
  const { items } = await read<{ items: KubePod[] }>(PODS);
  return Object.fromEntries(
    items.flatMap(({ metadata, spec }) => (spec.nodeName ? [[metadata.name, spec.nodeName]] : [])),
  );
}

/** The revision of etcd at which each object first had this field. That orders writes of any kind. */
async function firstWith(path: string, field: string): Promise<Map<string, number>> {
  const revisions = new Map<string, number>();
  const put = ({ metadata: { name, resourceVersion }, spec }: KubePod | KubeClaim): void => {
    if (field in spec! && !revisions.has(name)) revisions.set(name, Number(resourceVersion));
  };
  const watching = watch(plane().client, path, { put, remove() {} }, { log: pino({ level: "silent" }) });
  onTestFinished(() => watching.stop());
  await watching.ready;
  return revisions;
}

describe("a gang with existing volumes", () => {
  it("is not parted from a bound ReadWriteOnce claim that its pods share", async () => {
    const spec = { ...claimSpec(""), resources: undefined, capacity: { storage: "1Gi" } };
    await addVolume("single", NODES, { ...spec, csi: { driver: DRIVER, volumeHandle: "single" } });
    await addClaim("single", "");
    await create(gang("parted", 2, { gpus: 1, spec: mounting("single") }));
    await berth.group("parted", { state: "queued", reason: "PlacementRules" });

    await create(gang("joined", 2, { spec: mounting("single") }));
    await berth.group("joined", { state: "running" });
    expect(Object.values(await placement())).toEqual([NODES[0], NODES[0]]);
  });

  it("has every claim bound, to the smallest volume on its node, before any pod is", async () => {
    for (const node of NODES) {
      await addLocalVolume(`large-on-${node}`, node, "9Gi");
      await addLocalVolume(`small-on-${node}`, node, "2Gi");
      await addLocalVolume(`tiny-on-${node}`, node, "1Mi");
    }
    const [claims, pods] = [await firstWith(CLAIMS, "volumeName"), await firstWith(PODS, "nodeName")];
    await create(gang("whole", 3, withScratch("local")));

    await waitFor("all to be bound", () => claims.size === 3 && pods.size === 3);
    expect(Math.max(...claims.values())).toBeLessThan(Math.min(...pods.values()));
    for (const [name, node] of Object.entries(await placement())) {
      expect((await claim(`${name}-data`)).spec!.volumeName).toBe(`small-on-${node}`);
    }
  });

  it("shares no volume with another gang, which takes none until there are enough", async () => {
    for (const node of NODES) await addLocalVolume(`on-${node}`, node);
    await create([...gang("one", 2, withScratch("local", 0)), ...gang("two", 2, withScratch("local", 0))]);

    const bound = await waitFor("one gang to be bound", placement, {
      until: (it) => Object.keys(it).length >= 2,
    });
    const loser = "one-0" in bound ? "two" : "one";
    const { message } = await berth.group(loser, { state: "queued", reason: "PlacementRules" });
    expect(message).toContain("no volume for a claim");
    const volumes = async () => (await read<{ items: KubeVolume[] }>(VOLUMES)).items;
    expect((await volumes()).filter(({ spec }) => spec!.claimRef)).toHaveLength(2);

    await addLocalVolume("spare", "node-1");
    await berth.group(loser, { state: "running" });
    const holders = (await volumes()).map(({ spec }) => spec!.claimRef?.name);
    expect(holders.sort()).toEqual(["one-0-data", "one-1-data", "two-0-data", "two-1-data"]);
  });

  it("names a claim that is missing, and starts once it is made", async () => {
    await addLocalVolume("only", "node-2");
    await create([pod("early", { group: "early", size: 1, spec: mounting("late") })]);
    const { message } = await berth.group("early", { reason: "VolumeNotReady" });
    expect(message).toContain("PersistentVolumeClaim late does not exist");

    await addClaim("late", "local");
    await berth.group("early", { state: "running" });
    expect(await placement()).toEqual({ early: "node-2" });
  });
});

describe("a gang whose volumes are provisioned", () => {
  it("goes back to the queue with nothing bound if one fails, and starts later", async () => {
    await create(gang("retry", 2, withScratch("made")));
    const first = await provision("retry-0-data");
    await failToProvision("retry-1-data");

    const cause = /PersistentVolumeClaim retry-1-data could not be provisioned/;
    expect((await berth.recalls("retry", cause)).history).toContainEqual(
      expect.objectContaining({ event: "Requeued", message: expect.stringMatching(cause) }),
    );
    expect(await placement()).toEqual({});

    const second = await provision("retry-1-data");
    await berth.group("retry", { state: "running" });
    expect(await placement()).toEqual({ "retry-0": first, "retry-1": second });
  });

  it("has nothing bound if a volume is made where no node reaches it", async () => {
    const member = { group: "astray", size: 2 };
    await create([pod("astray-0", member), pod("astray-1", { ...member, ...withScratch("made") })]);
    await provision("astray-1-data", ["elsewhere"]);

    await berth.group("astray", { state: "queued", reason: "NeverFits" });
    expect(await placement()).toEqual({});
  });

  it("shares one claim across nodes, even after a failure", async () => {
    await addClaim("shared", "made", "ReadWriteMany");
    await create(gang("sharing", 3, { gpus: 1, spec: mounting("shared") }));
    await failToProvision("shared");
    await provision("shared", NODES);

    await berth.group("sharing", { state: "running" });
    expect(Object.values(await placement()).sort()).toEqual(NODES);
  });

  it("is finished by a Berth that restarts meanwhile", async () => {
    await create(gang("resumed", 2, withScratch("made")));
    const asked = {
      "resumed-0": await selectedNode("resumed-0-data"),
      "resumed-1": await selectedNode("resumed-1-data"),
    };
    await berth.restart();
    for (const name of Object.keys(asked)) await provision(`${name}-data`);

    await berth.group("resumed", { state: "running" });
    expect(await placement()).toEqual(asked);
  });
});

describe("settling a claim", () => {
  const settle = (name: string, volume?: string, client = plane().client) =>
    settleClaims(client, "node-1", new Map([[`default/${name}`, volume]]));
  const refusal = (words: string) => ({ result: "refused", cause: expect.stringContaining(words) });

  it("gives a volume to just one of two claims that race for it, and can be repeated", async () => {
    await addLocalVolume("prize", "node-1");
    const names = ["a", "b"];
    for (const name of names) await addClaim(name, "local");

    const outcomes = await Promise.all(names.map((name) => settle(name, "prize")));
    const winner = names[outcomes.findIndex(({ result }) => result === "done")]!;
    expect(outcomes).toContainEqual(refusal(`which default/${winner} has taken`));
    expect(await settle(winner, "prize")).toEqual({ result: "done" });
    expect((await claim(winner)).spec!.volumeName).toBe("prize");
  });

  it("is refused if the claim or the volume has gone, or another node was selected", async () => {
    await addClaim("wanting", "made");
    expect(await settle("absent")).toEqual(refusal("absent was deleted"));
    expect(await settle("wanting", "absent")).toEqual(refusal("volume absent, which was deleted"));
    await plane().client.patch(`${CLAIMS}/wanting`, {
      metadata: { annotations: { [SELECTED_NODE]: "node-2" } },
    });
    expect(await settle("wanting")).toEqual(refusal("is being provisioned for node-2"));
  });

  it("is refused after ten minutes", async () => {
    await addClaim("slow", "made");
    const outcome = settle("slow");
    await selectedNode("slow");
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 10 * MINUTE);
    onTestFinished(() => clock.mockRestore());
    expect(await outcome).toEqual(refusal("slow is not bound after 10m"));
  });

  it("ends when the client closes", async () => {
    await addClaim("dropped", "made");
    const client = new KubeClient(await loadConnection(plane().kubeconfig));
    const outcome = settle("dropped", undefined, client);
    await selectedNode("dropped");
    await client.close();
    expect(await outcome).toMatchObject({ result: "unknown" });
  });
});
