import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import pg from "pg";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { Deposed } from "../../src/engine/ports/store.ts";
import { query, usePostgres } from "../support/postgres.ts";
import { waitFor } from "../support/wait-for.ts";
import { changes, group } from "./records.ts";
import { open } from "./setup.ts";

const postgres = usePostgres();

function recordingLog() {
  const lines: string[] = [];
  return { lines, log: pino({}, { write: (line) => lines.push(JSON.parse(line).msg) }) };
}

/** Holds the leadership row, so that those who want it line up in a known order. */
async function blockLeadership(url: string) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  await client.query("begin; select from berth.leadership for update");
  const waiters = () => query(url, "select from pg_stat_activity where wait_event_type = 'Lock'");
  return {
    blocked: (count: number) =>
      waitFor(`${count} to wait`, waiters, { until: ({ length }) => length === count }),
    release: () => client.end(),
  };
}

/** A relay to the server, whose open connections can be made to fall silent. */
async function relay(url: string) {
  const sockets: Socket[] = [];
  const server = createServer((near) => {
    const far = connect(Number(new URL(url).port), "127.0.0.1");
    sockets.push(...[near, far].map((socket) => socket.on("error", () => {})));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return {
    url: Object.assign(new URL(url), { port: (server.address() as AddressInfo).port }).href,
    silence() {
      for (const socket of sockets) socket.unpipe();
    },
  };
}

test("several may start at once on an empty database", async () => {
  const databaseUrl = await postgres().createDatabase();
  await Promise.all(Array.from({ length: 6 }, () => open({ databaseUrl })));
  expect(await query(databaseUrl, "select epoch::int from berth.leadership")).toEqual([{ epoch: 0 }]);
});

test("a commit that is under way when another takes the lead is seen by the new leader", async () => {
  const databaseUrl = await postgres().createDatabase();
  const [old, next] = [await (await open({ databaseUrl })).lead(), await open({ databaseUrl })];
  const row = await blockLeadership(databaseUrl);
  const commit = old.commit(changes({ groups: [group(1)] }));
  await row.blocked(1);
  const lead = next.lead();
  await row.blocked(2);
  await row.release();
  await commit;
  expect((await lead).stored).toMatchObject({ groups: [group(1)], lastId: 1 });
});

test("a commit that began before a takeover was visible is still refused", async () => {
  const databaseUrl = await postgres().createDatabase();
  const [old, next] = [await (await open({ databaseUrl })).lead(), await open({ databaseUrl })];
  const row = await blockLeadership(databaseUrl);
  const lead = next.lead();
  await row.blocked(1);
  const commit = old.commit(changes({ groups: [group(1)] })).catch((error) => error);
  await row.blocked(2);
  await Promise.all([row.release(), lead]);
  expect(await commit).toBeInstanceOf(Deposed);
  expect(await query(databaseUrl, "select from berth.groups")).toEqual([]);
});

test("a server that is not up yet is waited for, until it is or the signal aborts", async () => {
  const databaseUrl = await postgres().createDatabase();
  await postgres().stopServer();
  const { log, lines } = recordingLog();
  const patient = open({ databaseUrl }, { log });
  const giveUp = new AbortController();
  const impatient = open({ databaseUrl }, { signal: giveUp.signal });
  await waitFor("a second try", () => lines.length >= 2);
  giveUp.abort();
  await expect(impatient).rejects.toMatchObject({ name: "AbortError" });

  await postgres().startServer();
  expect((await (await patient).lead()).stored.lastId).toBe(0);
  expect(lines[0]).toMatch(/^waiting for the database at 127\.0\.0\.1:\d+\/test_\w+: connect ECONNREFUSED/);
});

test("a restart of the server fails the commit in flight, and nothing after it", async () => {
  const databaseUrl = await postgres().createDatabase();
  const store = await open({ databaseUrl });
  const { commit } = await store.lead();
  const row = await blockLeadership(databaseUrl);
  const inFlight = commit(changes({ groups: [group(1)] })).catch((error) => error);
  await row.blocked(1);
  await store.ended({ limit: 1 });

  await postgres().stopServer();
  expect(await inFlight).toBeInstanceOf(Error);
  await postgres().startServer();
  await commit(changes({ groups: [group(2)] }));
  expect((await store.lead()).stored.groups).toContainEqual(group(2));
});

test("a connection that falls silent fails its commit, and is not used again", async () => {
  const { url, silence } = await relay(await postgres().createDatabase());
  const store = await open({ databaseUrl: `${url}?query_timeout=3000` });
  const { commit } = await store.lead();
  silence();
  await expect(commit(changes({ groups: [group(1)] }))).rejects.toThrow(/timeout/);
  await commit(changes({ groups: [group(2)] }));
  expect((await store.lead()).stored.groups).toEqual([group(2)]);
});

test("a wrong or missing password, or a missing database, fails at once and says which", async () => {
  const url = await postgres().createDatabase();
  const [{ hba_file: rules }] = (await query(url, "show hba_file")) as [{ hba_file: string }];
  await writeFile(rules, `host all alice 127.0.0.1/32 scram-sha-256\n${await readFile(rules, "utf8")}`);
  await query(url, "create role alice login password 'right-s3cret'; select pg_reload_conf()");
  const as = (user: string) => url.replace("postgres@", `${user}@`);
  await waitFor("the new rule", () => query(as("alice:x"), "select").then(() => false, Boolean));

  const refusals = [
    [as("alice:wrong-s3cret"), /password authentication failed for user "alice"/],
    [as("alice"), /asks for a password/],
    [`${as("alice:right-s3cret")}_typo`, /database "\w+_typo" does not exist/],
  ] as const;
  for (const [databaseUrl, cause] of refusals) {
    const error = await open({ databaseUrl }).catch((error) => error);
    expect(error.message).toMatch(cause);
    expect(error.stack).not.toContain("s3cret");
  }
});

test.each([
  "",
  "127.0.0.1:1/berth",
  "mysql://berth:s3cret@127.0.0.1:1/berth",
  "postgres://berth:s3cret@127.0.0.1:port/berth",
  "postgres://berth:s3cret@127.0.0.1:1,127.0.0.1:99999/berth",
  "postgres://berth:s3cret@/berth?host=127.0.0.1,127.0.0.2,127.0.0.3&port=1,2",
  "postgres://localhost:1/s3cret@127.0.0.1:1/berth",
])("the malformed URL %j is refused without being shown", async (databaseUrl) => {
  const error = await open({ databaseUrl }).catch((error) => error);
  expect(error.message).toMatch(/database URL is malformed/);
  expect(error.stack).not.toContain("s3cret");
});
