import { rename, symlink, writeFile } from "node:fs/promises";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import type { Berth } from "../support/berth.ts";
import { FakeProvider } from "../support/fake-provider.ts";
import { pod } from "../support/manifests.ts";
import { query, usePostgres } from "../support/postgres.ts";
import { useSite } from "../support/site.ts";
import { variablesOf } from "../support/stand-in-probe.ts";
import { waitFor } from "../support/wait-for.ts";
import { admitting, DEFAULT_ACCOUNT, dryRun, localWebhook } from "../support/webhook.ts";

const postgres = usePostgres();
const site = useSite();

const LICENSED = { annotations: { "berth.dev/group-resources": "matlab=1" } };
const CAMPUS = { name: "campus", type: "matlab", capacity: 1 };

let versions = 0;

/** As the kubelet updates a ConfigMap: the file is never written, and a link is swapped. */
async function swapIn({ configFile }: Berth, config: object): Promise<void> {
  const version = `${configFile}.${++versions}`;
  await writeFile(version, stringify(config));
  await symlink(version, `${version}.link`);
  await rename(`${version}.link`, configFile);
}

async function poolsOf(berth: Berth) {
  return (await berth.get<{ pools: { name: string; kind: string }[] }>("/v1/pools")).pools;
}

test("a new pool serves a gang that waits, and a bad change leaves it in force", async () => {
  const webhook = await localWebhook();
  const berth = await site.startBerth({
    databaseUrl: await postgres().createDatabase(),
    config: { webhook },
  });
  onTestFinished(() =>
    site.client.delete("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"),
  );
  await Promise.all([site.addNodes(1), site.create(DEFAULT_ACCOUNT), admitting(site)]);
  await site.create(pod("waiting", LICENSED));
  await berth.group("waiting", { state: "queued" });
  await swapIn(berth, { webhook, pools: [{ ...CAMPUS, attributes: { host: "flex" } }] });
  await site.running("waiting", 1);
  expect(variablesOf(await dryRun(site, pod("next", LICENSED)))).toHaveProperty("BERTH_HOST");

  await swapIn(berth, { webhook, pools: [{ ...CAMPUS, capacity: -1 }] });
  berth.process.signal("SIGHUP");
  await berth.process.said(/the old config stays: .*pools\.0\.capacity/);
  expect(await berth.metric("berth_config_refused")).toBe(1);
  expect(await poolsOf(berth)).toMatchObject([{ name: "campus", total: 1, booked: 1 }]);

  await swapIn(berth, { webhook, pools: [CAMPUS] });
  await expect.poll(() => berth.metric("berth_config_refused"), { timeout: 30_000 }).toBe(0);
});

test.for([
  { change: "removed", pools: [] },
  { change: "made a fixed one", pools: [CAMPUS] },
])(
  "a provider's pool that is $change grants no more, and gets its lease back even after a crash",
  async ({ pools }) => {
    const provider = new FakeProvider();
    const server = await provider.listen();
    onTestFinished(() => server.close());
    const databaseUrl = await postgres().createDatabase();
    const leased = {
      name: "campus",
      type: "matlab",
      provider: { url: server.url.replace("//", "//me:s3cret@") },
    };
    const berth = await site.startBerth({ databaseUrl, config: { pools: [leased] } });
    await site.addNodes(1);
    await site.create(pod("holder", LICENSED), pod("next", LICENSED));
    await site.running("holder", 1);

    await swapIn(berth, { pools });
    await berth.process.said(/keeping pools until their leases are back: campus/);
    await berth.restart();
    expect(await poolsOf(berth)).toMatchObject([
      { booked: 1, problem: "it has been removed from the config" },
    ]);
    expect(JSON.stringify(await query(databaseUrl, "table berth.pools"))).not.toContain("s3cret");
    expect(provider.leases.size).toBe(1);

    await site.finish("holder");
    await waitFor("the new pools", () => poolsOf(berth), {
      until: (all) => all.every(({ kind }) => kind === "fixed"),
    });
    expect(await poolsOf(berth)).toHaveLength(pools.length);
    expect([provider.leases.size, provider.asked.length]).toEqual([0, 1]);
  },
);
