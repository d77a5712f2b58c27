import { execFile } from "node:child_process";
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { ProviderClient } from "../../src/providers/client.ts";
import { Command } from "../support/command.ts";
import { pod } from "../support/manifests.ts";
import { findPostgres, query, usePostgres } from "../support/postgres.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { scripts, usersOf } from "./setup.ts";

const postgres = usePostgres();

/** A site with two seats of MATLAB, one of them in use at a desk, and the clusters `east` and `west`. */
async function flexlmSite(seats = 2) {
  const folder = scripts();
  const config = {
    program: folder.script("lmutil", `echo '${usersOf("MATLAB", seats, 1)}'`),
    clients: ["east", "west"].map((name) => ({ name, tokenFile: folder.write(name, `${name}-token\n`) })),
    features: [{ name: "matlab", feature: "MATLAB", server: "27000@lic1" }],
  };
  const flags = [`--config=${folder.write("config.yaml", stringify(config))}`, "--listen=127.0.0.1:0"];
  const database = `--database-url=${await postgres().createDatabase()}`;

  return async function start() {
    const process = new Command(["provider", "flexlm", ...flags, database]);
    onTestFinished(async () => void (await process.kill()));
    const [, url] = await process.said(/listening at (http:[^"]+)/);
    const endpoint = (name: string) => ({ url: `${url}/matlab`, tokenFile: join(folder.path, name) });
    const client = new ProviderClient({ ...endpoint("east"), timeoutMs: 10_000 });
    onTestFinished(() => client.close());
    return { process, endpoint, client };
  };
}

test("leases and releases survive kill -9", async () => {
  const start = await flexlmSite();
  const first = await start();
  expect(await first.client.lease("held", 1, "lab/job")).toEqual({ attributes: {} });
  expect(await first.client.release("unseen")).toBeUndefined();
  await first.process.kill();

  const { client, process } = await start();
  expect(await client.availability()).toEqual({ total: 2, inUse: 2 });
  expect(await client.release("held")).toBeUndefined();
  expect(await client.lease("unseen", 1, "lab/job")).toEqual({
    failure: "the provider refused: this lease has ended",
  });
  expect(await client.availability()).toEqual({ total: 2, inUse: 1 });
  expect(await process.kill("SIGTERM")).toEqual({
    code: 0,
    output: expect.not.stringContaining("east-token"),
  });
});

test("a bad config ends it with the file and the key", async () => {
  const config = scripts().write("config.yaml", "features: [{name: matlab}]");
  expect(await new Command(["provider", "rlm", `--config=${config}`]).exited).toEqual({
    code: 1,
    output: expect.stringMatching(/config.yaml: features.0.server: must be PORT@HOST/),
  });
});

/** The steps of docs/operators/database.md. Each `backUp` returns the way to restore. */
const BACKUPS = {
  async server() {
    const { pg_dump, pg_restore } = await findPostgres();
    const databaseUrl = await postgres().createDatabase();
    const dump = join(scripts().path, "berth.dump");
    return {
      databaseUrl,
      async backUp() {
        await promisify(execFile)(pg_dump, ["--format=custom", `--file=${dump}`, databaseUrl]);
      },
      lose: () => query(databaseUrl, "drop schema berth cascade"),
      restore: () =>
        promisify(execFile)(pg_restore, [
          "--single-transaction",
          "--no-owner",
          `--dbname=${databaseUrl}`,
          dump,
        ]),
    };
  },
  async folder() {
    const copy = join(scripts().path, "postgres");
    const dataOf = (berth) => join(berth.dataDir, "postgres");
    return {
      async backUp(berth) {
        await berth.kill("SIGTERM");
        await cp(dataOf(berth), copy, { recursive: true });
        await berth.restart();
      },
      lose: (berth) => rm(dataOf(berth), { recursive: true }),
      restore: (berth) => cp(copy, dataOf(berth), { recursive: true }),
    };
  },
};

describe("on a cluster", () => {
  const site = useSite();

  test.each(["server", "folder"])("a backup of the %s is restored, and no lease leaks", async (kind) => {
    const { endpoint, client } = await (await flexlmSite(10))();
    const { databaseUrl, backUp, lose, restore } = await BACKUPS[kind]();
    await site.addNodes(1);
    const pools = [
      { name: "matlab", type: "matlab", provider: endpoint("east") },
      { name: "bench", type: "bench", capacity: 3 },
    ];
    const berth = await site.startBerth({ config: { pools }, databaseUrl });
    const run = async (name: string) => {
      await site.create(pod(name, { annotations: { "berth.dev/group-resources": "matlab=1,bench=1" } }));
      await site.running(name, 1);
    };
    const leased = (...names: string[]) =>
      waitFor(`the leases of ${names}`, () => client.leases(), {
        until: ({ leases }) =>
          `${leases.map(({ group }) => group.replace("default/", "")).sort()}` === `${names}`,
      });
    const booked = async () => (await berth.get("/v1/pools")).pools.map(({ booked }) => booked);
    // Another cluster's, under the same token.
    await client.lease("0a1b-2c3d-0-0123456789ab", 1, "default/theirs");
    await run("before");
    await backUp(berth);
    await run("after");
    await run("ended");

    await berth.kill();
    await site.client.delete("/api/v1/namespaces/default/pods/ended", { gracePeriodSeconds: 0 });
    await lose(berth);
    await restore(berth);
    await berth.restart();
    await leased("after", "before", "theirs");
    await berth.recalls("before", /Placed 1 pod/);
    await berth.recalls("after", /found already bound/);
    await waitFor("both gangs to be counted", booked, { until: (units) => `${units}` === "2,2" });

    await berth.kill();
    await site.client.delete("/api/v1/namespaces/default/pods/before", { gracePeriodSeconds: 0 });
    await lose(berth);
    await berth.restart();
    await leased("after", "theirs");
    await site.finish("after");
    await leased("theirs");
  });

  test("two Berths that race for the last seat take it in turn", async () => {
    const start = await flexlmSite();
    const { endpoint, client } = await start();
    const names = ["east", "west"];
    await Promise.all(
      names.map(async (name) => {
        await site.addNodes(1, { prefix: name, labels: { side: name } });
        const pools = [
          { name: "matlab", type: "matlab", provider: { ...endpoint(name), pollInterval: "1s" } },
        ];
        const config = { schedulerNames: [name], nodeSelector: { side: name }, pools };
        await site.startBerth({ config, databaseUrl: await postgres().createDatabase() });
      }),
    );
    const annotations = { "berth.dev/group-resources": "matlab=1" };
    await Promise.all(
      names.map((name) => site.create(pod(name, { annotations, spec: { schedulerName: name } }))),
    );

    const bound = await waitFor("a winner", async () =>
      (await site.pods()).find(({ spec }) => spec!.nodeName),
    );
    const winner = bound.metadata!.name!;
    const loser = names.find((name) => name !== winner)!;
    await site.told(loser, "WaitingForPool", /too few/);
    expect(await site.nodesOf(loser)).toEqual([]);
    expect(await client.availability()).toEqual({ total: 2, inUse: 2 });

    await site.finish(winner);
    await site.running(loser, 1);
    await site.finish(loser);
    await waitFor("the seat to be given back", () => client.availability(), {
      until: (figures) => "inUse" in figures && figures.inUse === 1,
    });
  });
});
