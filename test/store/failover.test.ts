import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { query, startPostgres } from "../support/postgres.ts";
import { waitFor } from "../support/wait-for.ts";
import { changes, group } from "./records.ts";
import { open } from "./setup.ts";

/** A primary, and a streaming standby that has each commit before it is acknowledged. */
async function pair() {
  const primary = await startPostgres();
  onTestFinished(() => primary.stop());
  const urlOf = (...servers) =>
    `postgres://postgres@${servers.map(({ port }) => `127.0.0.1:${port}`).join(",")}/postgres`;
  const standby = await startPostgres({ standbyOf: urlOf(primary) });
  onTestFinished(() => standby.stop());
  const set = async (server, name: string, value: string) => {
    await query(urlOf(server), `alter system set ${name} = '${value}'`);
    await query(urlOf(server), "select pg_reload_conf()");
  };
  await set(primary, "synchronous_standby_names", "*");
  await waitFor(
    "the standby",
    () => query(urlOf(primary), "select from pg_stat_replication where sync_state = 'sync'"),
    {
      until: ({ length }) => length === 1,
    },
  );
  return { primary, standby, urlOf, set, promote: () => query(urlOf(standby), "select pg_promote()") };
}

test("passes over a standby, follows its promotion, and keeps every commit", async () => {
  const { primary, standby, urlOf, promote } = await pair();
  const store = await open({ databaseUrl: `${urlOf(standby, primary)}?target_session_attrs=read-write` });
  const { commit } = await store.lead();
  await commit(changes({ groups: [group(1)] }));

  const lines: string[] = [];
  const log = pino({}, { write: (line) => lines.push(JSON.parse(line).msg) });
  await primary.stopServer();
  const starting = open({ databaseUrl: urlOf(primary, standby) }, { log });
  await expect(commit(changes({ groups: [group(2)] }))).rejects.toThrow();
  await expect(commit(changes({ groups: [group(2)] }))).rejects.toThrow(/read-only.*ECONNREFUSED/);
  await waitFor("the other to wait", () => lines.length > 0);
  expect(lines[0]).toMatch(/^waiting for .*ECONNREFUSED.*: the server is read-only$/);

  await promote();
  await commit(changes({ groups: [group(3)] }));
  expect((await (await starting).lead()).stored.groups).toEqual([group(1), group(3)]);
});

test("leaves all its sessions on a server that has been demoted, after one refusal", async () => {
  const { primary, standby, urlOf, set, promote } = await pair();
  const store = await open({ databaseUrl: urlOf(primary, standby) });
  const { commit } = await store.lead();
  await Promise.all(Array.from({ length: 4 }, () => store.ended({ limit: 1 })));

  // The old primary keeps its connections, as behind a proxy or in a managed service's switch-over.
  await set(primary, "default_transaction_read_only", "on");
  await promote();
  await expect(commit(changes({ groups: [group(1)] }))).rejects.toMatchObject({ code: "25006" });
  await commit(changes({ groups: [group(2)] }));
  expect(await query(urlOf(standby), "select id::int from berth.groups")).toEqual([{ id: 2 }]);
});
