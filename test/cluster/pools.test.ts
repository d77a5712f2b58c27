import type { V1Pod } from "@kubernetes/client-node";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { LICENSED_JOB } from "../support/examples.ts";
import { FakeProvider } from "../support/fake-provider.ts";
import { serveJson } from "../support/json-server.ts";
import { gang, job, pod } from "../support/manifests.ts";
import { useLastingSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";

interface Placement {
  group: string;
  pods: { name: string; node: string }[];
}

const providers = { refusing: new FakeProvider(), losing: new FakeProvider(), mute: new FakeProvider() };
const servers = await Promise.all(Object.values(providers).map((provider) => provider.listen()));
const vetted: Placement[] = [];
const prologue = await serveJson<Placement>(({ body }) => {
  if (body.group === "vetted") vetted.push(body);
  const exclude = [{ node: "sick-1", for: "1h" }];
  const sick = body.pods.some(({ node }) => node === "sick-1");
  return [200, sick ? { allowed: false, message: "ECC errors", exclude } : { allowed: true }];
});
afterAll(() => {
  for (const server of [...servers, prologue]) server.close();
});

const site = useLastingSite({
  config: {
    prologue: { url: prologue.url },
    rankPoolsBy: { qpu: "price" },
    pools: [
      { name: "campus", type: "matlab", capacity: 2 },
      { name: "comsol", type: "comsol", capacity: 1 },
      { name: "forte", type: "qpu", capacity: 4, attributes: { vendor: "ionq", price: 8 } },
      { name: "garnet", type: "qpu", capacity: 4, attributes: { vendor: "iqm", price: 1.5 } },
      { name: "ansys", type: "ansys", headroom: 1, push: { ttl: "5m" } },
      ...Object.keys(providers).map((name, i) => ({
        name,
        type: name,
        provider: { url: servers[i]!.url, pollInterval: "1s", timeout: "1m" },
      })),
    ],
  },
});

const wanting = (list: string, annotations = {}) => ({
  annotations: { "berth.dev/group-resources": list, ...annotations },
});
const annotationsOf = (pods: V1Pod[]) => pods.map(({ metadata }) => metadata!.annotations);

let nodeAdded: Promise<void> | undefined;
beforeEach(() => {
  nodeAdded ??= site.addNodes(1);
  return nodeAdded;
});

describe.concurrent("side by side", () => {
  test("a pod that requests a licence, which no node has, is served from a pool", async () => {
    await site.create(LICENSED_JOB);
    const backend = { "berth.dev/backend": "campus" };
    expect(annotationsOf(await site.running("licensed", 2))).toMatchObject([backend, backend]);
    expect((await site.berth.ask("pools")).output).toMatch(/^campus +matlab +fixed +2 +2 +0 +0 +0 /m);
    expect((await site.berth.ask("describe", "default/licensed")).output).toMatch(/campus +matlab +2/);
  });

  test("a gang that is short of nodes is Unschedulable, and one that waits only for a licence is not", async () => {
    await site.create(pod("holder", wanting("comsol=1")));
    await site.running("holder", 1);
    await site.create(...gang("short", 2, { gpus: 64 }), ...gang("patient", 2, wanting("comsol=1")));
    await site.told("short", "Unschedulable");
    expect(await site.told("patient", "WaitingForPool")).toContain("comsol");
    await site.finish("holder");
    await site.running("patient", 2);
  });

  test("the cheapest pool that has the required attributes is chosen, and named on the pod", async () => {
    const vendor = (name: string) => wanting("qpu=1", { "berth.dev/require-vendor": name });
    await site.create(pod("any", wanting("qpu=1")), pod("ions", vendor("ionq")), pod("odd", vendor("acme")));
    expect(
      annotationsOf([...(await site.running("any", 1)), ...(await site.running("ions", 1))]),
    ).toMatchObject([
      { "berth.dev/backend": "garnet", "berth.dev/attr-vendor": "iqm", "berth.dev/attr-price": "1.5" },
      { "berth.dev/backend": "forte", "berth.dev/attr-vendor": "ionq", "berth.dev/attr-price": "8" },
    ]);
    expect(await site.told("odd", "NoSuchPool")).toContain("vendor=acme");
  });

  test("a pushed pool gives nothing until a report leaves room beyond its headroom", async () => {
    const report = async (sequence: number, inUse: number) => {
      const body = JSON.stringify({ sequence, total: 4, inUse });
      const headers = { "content-type": "application/json" };
      return (
        await fetch(`${site.berth.url}/v1/pools/ansys/availability`, { method: "PUT", headers, body })
      ).json();
    };
    await site.create(pod("solver", wanting("ansys=2")));
    await site.told("solver", "WaitingForPool");
    expect([await report(2, 2), await report(1, 0)]).toEqual([{ accepted: true }, { accepted: false }]);
    await waitFor("the report to show", async () => (await site.berth.ask("pools")).output, {
      until: (table) => /^ansys +ansys +pushed +4 +0 +2 +1 +1 /m.test(table),
    });
    expect(await site.nodesOf("solver")).toEqual([]);
    await report(3, 1);
    await site.running("solver", 1);
  });

  test("a gang whose lease is refused binds nothing, says why, and starts once it is granted", async () => {
    const { refusing } = providers;
    refusing.manner = "refusing";
    await site.create(...gang("refused", 2, wanting("refusing=1")));
    await site.berth.recalls("refused", /no seats/);
    expect(await site.nodesOf("refused")).toEqual([]);
    refusing.manner = "willing";
    const seat = { "berth.dev/attr-seat": "7" };
    expect(annotationsOf(await site.running("refused", 2))).toMatchObject([seat, seat]);
    expect((await site.berth.ask("describe", "default/refused")).output).toMatch(/^ {2}1 .*no seats/m);
    await site.finish("refused");
    await waitFor("the lease to be released", () => refusing.leases.size === 0);
  });

  test("a Job whose lease is lost is evicted, and runs again on a new one", async () => {
    const { losing } = providers;
    const { podFailurePolicy } = LICENSED_JOB.spec!;
    await site.create(job("spot", 1, wanting("losing=1"), { podFailurePolicy }));
    await site.running("spot", 1);
    losing.loseAll();
    await site.berth.group("spot", { attempt: 2, state: "running" });
    expect([...losing.leases]).toEqual([losing.asked[1]]);
    await site.finish("spot");
    expect((await site.job("spot", "Complete")).status!.failed).toBeUndefined();
  });

  test("a node that the prologue names is left out before anything is bound", async () => {
    const labels = { vetted: "yes" };
    await site.addNodes(1, { prefix: "sick", labels, taints: [{ key: "vetted", effect: "NoSchedule" }] });
    const spec = { nodeSelector: labels, tolerations: [{ key: "vetted", operator: "Exists" }] };
    await site.create(pod("vetted", { spec }));
    await site.berth.recalls("vetted", /ECC errors/);
    await site.told("vetted", "Unschedulable", /left out by the prologue/);
    await site.addNodes(1, { prefix: "well", labels });
    await site.running("vetted", 1);
    expect(vetted.map(({ pods }) => pods[0]!.node)).toEqual(["sick-1", "well-1"]);
  });
});

test("a kill -9 between the request for a lease and its reply leaks nothing", async () => {
  const { mute } = providers;
  mute.manner = "mute";
  await site.create(pod("crash", wanting("mute=1")));
  await waitFor("the request", () => mute.leases.size === 1);
  await site.berth.kill();
  mute.manner = "willing";
  await site.berth.restart();
  await site.running("crash", 1);
  expect(mute.asked).toEqual([...mute.leases, ...mute.leases]);
  await site.finish("crash");
  await waitFor("the lease to be released", () => mute.leases.size === 0);
});
