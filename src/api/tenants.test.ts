import { expect, test } from "vitest";
import { engineApi, gpuNode } from "../../test/support/engine-api.ts";
import { GPU } from "../../test/support/manifests.ts";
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
