import { expect, test } from "vitest";
import { engineApi, gpuNode } from "../../test/support/engine-api.ts";
import { GPU } from "../../test/support/manifests.ts";
import { HOUR } from "../core/base/duration.ts";
import { Problem } from "../http/problem.ts";
import { MemoryStore } from "../sim/memory-store.ts";
import { TenantList } from "./accounting-schemas.ts";

async function shared() {
  const vision = {
    name: "vision",
    namespaces: ["cv", "cv-dev"],
    weight: 2,
    limit: { [GPU]: 4, cpu: "500m" },
  };
  const api = await engineApi([gpuNode("a")], {
    config: { tenants: [{ ...vision, defaultTimeLimit: "1h" }] },
  });
  await api.submit("train", [3], { namespace: "cv" });
  for (const namespace of ["secret-1", "secret-2"]) await api.submit(namespace, [2], { namespace });
  await api.submit("waiting", [8], { namespace: "secret-1" });
  return api;
}

test("tenants are listed with their use and share, or just the one that a namespace belongs to", async () => {
  const { app } = await shared();
  const list = async (query = "") =>
    TenantList.parse((await app.inject(`/v1/tenants${query}`)).json()).tenants;
  expect((await list()).map(({ name, share }) => [name, share])).toEqual([
    ["vision", 0.5],
    ["secret-1", 0.25],
    ["secret-2", 0.25],
  ]);
  expect(await list("?namespace=cv-dev")).toMatchObject([
    { name: "vision", listed: true, limit: { cpu: "500m" }, inUse: { [GPU]: "3" }, defaultTimeLimit: "1h" },
  ]);
});

test("metrics name listed tenants, and sum the rest", async () => {
  const { body } = await (await shared()).app.inject("/metrics");
  expect(body).not.toContain("secret");
  expect(body.split("\n")).toEqual(
    expect.arrayContaining([
      'berth_tenant_share_ratio{tenant="(unlisted)"} 0.5',
      `berth_tenant_resources{tenant="(unlisted)",resource="${GPU}",kind="used"} 4`,
      'berth_tenant_resources{tenant="vision",resource="cpu",kind="limit"} 0.5',
      'berth_tenant_queued_groups{tenant="vision"} 0',
      'berth_tenant_queued_groups{tenant="(unlisted)"} 1',
    ]),
  );
});

async function tree(access?) {
  const flavors = [{ name: "h100", nodeSelector: { model: "h100" } }];
  const budget = { per: "week", hours: { [`${GPU}@h100`]: 10, cpu: 2 } };
  const tenants = [
    { name: "vision", parent: "lab", namespaces: ["cv"], limit: { "cpu@h100": "500m" }, budget },
    { name: "lab", minRunTime: "10m" },
  ];
  const nodes = [gpuNode("a"), gpuNode("b", { labels: { model: "h100" } })];
  const api = await engineApi(nodes, { config: { flavors, tenants }, access });
  await api.submit("plain", [8], { namespace: "other" });
  await api.submit("train", [3], { namespace: "cv", limitMs: 2 * HOUR });
  return api;
}

test("a parent comes before its children and has their use, and a budget says what is left", async () => {
  const { tenants } = TenantList.parse((await (await tree()).app.inject("/v1/tenants")).json());
  expect(tenants.slice(0, 2)).toMatchObject([
    { name: "lab", parent: null, inUse: { [`${GPU}@h100`]: "3" }, budget: null, minRunTime: "10m" },
    {
      parent: "lab",
      budget: { per: "week", hours: { cpu: 2 }, left: { [`${GPU}@h100`]: expect.closeTo(4), cpu: 2 } },
    },
  ]);
});

test("one who may list tenants in a namespace sees its tenant, and no other", async () => {
  const check = async (_, permission) => {
    if (permission && permission.namespace !== "cv") throw new Problem(403, "no");
    return "ada";
  };
  const { app } = await tree({ check });
  for (const query of ["", "&since=2020-01-01T00:00:00Z"]) {
    const { tenants } = (await app.inject(`/v1/tenants?namespace=cv${query}`)).json();
    expect(tenants.map(({ name }) => name)).toEqual(["vision"]);
    expect((await app.inject(`/v1/tenants?namespace=other${query}`)).statusCode).toBe(403);
  }
  expect((await app.inject("/v1/tenants")).statusCode).toBe(403);
});

test("flavors and budgets have series of their own, so no resource is counted twice", async () => {
  const { body } = await (await tree()).app.inject("/metrics");
  expect(body).not.toContain("@h100");
  expect(body.split("\n")).toEqual(
    expect.arrayContaining([
      'berth_tenant_info{tenant="vision",parent="lab"} 1',
      `berth_tenant_resources{tenant="vision",resource="${GPU}",kind="used"} 3`,
      `berth_tenant_flavor_resources{tenant="lab",resource="${GPU}",flavor="h100",kind="used"} 3`,
      'berth_tenant_flavor_resources{tenant="vision",resource="cpu",flavor="h100",kind="limit"} 0.5',
      'berth_tenant_budget_hours{tenant="vision",resource="cpu",flavor="",kind="left"} 2',
      `berth_flavor_capacity{flavor="h100",resource="${GPU}",state="free"} 5`,
    ]),
  );
});

test("only four sums over history are made at once", async () => {
  const readers = [];
  const ended = () => new Promise((resolve) => readers.push(resolve));
  const { app } = await engineApi([], { store: Object.assign(new MemoryStore(), { ended }) });
  const ask = async () => (await app.inject("/v1/tenants?since=2020-01-01T00:00:00Z")).statusCode;
  const first = Array.from({ length: 4 }, ask);
  await expect.poll(() => readers.length).toBe(4);
  expect(await ask()).toBe(429);
  for (const resolve of readers) resolve([]);
  expect(await Promise.all(first)).toEqual([200, 200, 200, 200]);
});
