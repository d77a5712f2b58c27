import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { ProviderClient } from "../../src/providers/client.ts";
import { Command } from "../support/command.ts";
import { pod } from "../support/manifests.ts";
import { usePostgres } from "../support/postgres.ts";
import { useSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { scripts, usersOf } from "./setup.ts";

const postgres = usePostgres();

/** A site with two seats of MATLAB, one of them in use at a desk, and the clusters `east` and `west`. */
async function flexlmSite() {
  const folder = scripts();
  const config = {
    program: folder.script("lmutil", `echo '${usersOf("MATLAB", 2, 1)}'`),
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

describe("two Berths", () => {
  const site = useSite();

  test("that race for the last seat take it in turn", async () => {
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
