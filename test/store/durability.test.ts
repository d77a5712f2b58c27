import { randomBytes } from "node:crypto";
import { cp, readdir, readFile, realpath } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { freePort } from "../../src/sandbox/free-port.ts";
import { addNode } from "../../src/sandbox/stand-in-nodes.ts";
import { scripts, usersOf } from "../providers/setup.ts";
import { Command } from "../support/command.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { waitFor } from "../support/wait-for.ts";
import { scratchFolder } from "./setup.ts";
import { fullDisk, isLog, replay, tracing } from "./strace.ts";

const SECRET = "a-secret-of-some-length";
const plane = useControlPlane({}, ({ client }) =>
  addNode(client, { name: "node-1", labels: { rack: "a" }, allocatable: { cpu: "1" } }),
);

/** For each service: how it is started, a request that it must keep, and where it lists those. */
const SERVICES = {
  serve: {
    args: () => ["serve", `--kubeconfig=${plane().kubeconfig}`, "--auth=none"],
    write: () => ["POST", "/v1/maintenances", { nodes: "rack=a", for: "1h" }],
    list: "/v1/maintenances",
  },
  hub: {
    args: () => ["hub"],
    write: () => ["POST", "/v1/jobs", { payload: randomBytes(150_000).toString("base64") }],
    list: "/v1/jobs?limit=1000",
  },
  provider: {
    args() {
      const folder = scripts();
      const program = folder.script("lmutil", `echo '${usersOf("seats", 1000, 0)}'`);
      const config = stringify({ program, features: [{ name: "seats", server: "27000@lic1" }] });
      return ["provider", "flexlm", `--config=${folder.write("config.yaml", config)}`];
    },
    write: () => ["PUT", `/leases/${randomBytes(8).toString("hex")}`, { count: 1, group: "lab/job" }],
    list: "/leases",
  },
};

async function start(name: keyof typeof SERVICES, dataDir: string, under: string[] = []) {
  const service = SERVICES[name];
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [`--listen=${address}`, `--data-dir=${dataDir}`];
  const process = new Command([...service.args(), ...flags], { BERTH_HUB_SECRET: SECRET }, under);
  onTestFinished(async () => void (await process.kill()));
  const headers = { authorization: `Bearer ${SECRET}`, "content-type": "application/json" };
  const send = (method, path, body?) =>
    fetch(`http://${address}${path}`, { method, headers, body: body && JSON.stringify(body) });
  const ready = name === "provider" ? "/healthz" : "/readyz";
  await waitFor(`${name} to be ready`, async () => (await send("GET", ready)).ok, { timeoutMs: 90_000 });
  return {
    process,
    /** Whether it was acknowledged. */
    write: () =>
      send(...service.write()).then(
        ({ ok }) => ok,
        () => false,
      ),
    kept: async () => Object.values(await (await send("GET", service.list)).json())[0].length,
  };
}

async function blankFolder(): Promise<string> {
  const folder = await realpath(await scratchFolder());
  await cp(process.env.BERTH_TEST_BLANK_DATA, folder, { recursive: true });
  return folder;
}

/** The first reply is the one that said that the service was ready. */
async function momentsOf(trace: string, folder: string) {
  const moments = replay(await readFile(trace, "utf8"), folder);
  return { moments, replies: moments.filter(({ what }) => what === "reply") };
}

describe.each(["serve", "hub", "provider"] as const)("%s", (name) => {
  test("syncs its log before each acknowledgement, and its tables before it has shut down", async () => {
    const [folder, trace] = [await blankFolder(), join(await scratchFolder(), "trace")];
    const { process, write } = await start(name, folder, tracing(trace));
    for (let i = 0; i < 10; i++) expect(await write()).toBe(true);
    expect((await process.kill("SIGTERM")).code).toBe(0);

    const { moments, replies } = await momentsOf(trace, folder);
    expect(replies).toHaveLength(11);
    for (const [i, { unsynced, logSyncs }] of replies.slice(1).entries()) {
      expect(unsynced.filter(isLog)).toEqual([]);
      expect(logSyncs).toBeGreaterThan(replies[i].logSyncs);
    }
    const isTable = (path: string) => /\/(base\/\d+\/\d+|global\/pg_control|pg_xact\/\w+)$/.test(path);
    expect(moments.at(-1).unsynced.filter(isTable)).toEqual([]);
  });

  test("ends with the cause when its disk is full, and has lost nothing that it acknowledged", async () => {
    const folder = await blankFolder();
    const log = join(folder, "postgres", "pg_wal");
    const [segment] = (await readdir(log)).map((file) => join(log, file)).filter(isLog);
    // The hub's jobs are large enough to reach the end of a segment, and Postgres then makes the next one aside.
    const fault =
      name === "hub" ? fullDisk("pwrite64", join(log, "xlogtemp.42")) : fullDisk("fdatasync", segment, 60);
    const { process, write } = await start(name, folder, fault);
    let acknowledged = 0;
    while (await write()) acknowledged++;

    const { code, output } = await process.exited;
    expect(output).toMatch(/^berth: the database in .* has stopped: could not .*No space left on device$/m);
    expect(code).toBe(1);
    expect(acknowledged).toBeGreaterThan(0);
    // The write that failed may have reached the log.
    expect([acknowledged, acknowledged + 1]).toContain(await (await start(name, folder)).kept());
  });
});

test("a new database is whole on the disk before it is moved into place, and writes share their syncs", async () => {
  const root = await realpath(await scratchFolder());
  const [folder, trace] = [join(root, "new", "data"), join(await scratchFolder(), "trace")];
  const { process, write } = await start("provider", folder, tracing(trace));
  expect(await Promise.all(Array.from({ length: 64 }, write))).not.toContain(false);
  await process.kill("SIGTERM");

  const { moments, replies } = await momentsOf(trace, root);
  const move = moments.find(({ path }) => path === join(folder, "postgres.new"));
  expect(move.unsynced).toEqual([folder]);
  expect(replies[0].unsynced.filter((path) => !path.startsWith(join(folder, "postgres")))).toEqual([]);
  expect(replies.at(-1).logSyncs - replies[0].logSyncs).toBeLessThan(64);
});
