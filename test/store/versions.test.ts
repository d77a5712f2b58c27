import { readFile } from "node:fs/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { DEFAULT_HUB_SETTINGS, Dispatcher } from "../../src/hub/dispatch/dispatcher.ts";
import { applyUpdate } from "../../src/hub/dispatch/life.ts";
import { openHubStore } from "../../src/hub/store/open.ts";
import { SCHEMA as HUB } from "../../src/hub/store/schema.ts";
import { LeaseStore, SCHEMA as PROVIDER, type Tables } from "../../src/providers/lease-store.ts";
import type { Schema } from "../../src/store/database/migrate.ts";
import { openDatabase } from "../../src/store/database/open.ts";
import { SCHEMA } from "../../src/store/schema.ts";
import { query, usePostgres } from "../support/postgres.ts";
import { changes, entry, finished, group, hold, lease, member, NOON } from "./records.ts";
import { open, QUIET } from "./setup.ts";

// `versions/SCHEMA-N.sql` holds what version N wrote on top of the versions before. A new migration needs a new
// file there, and what it adds goes in the expectations below. The older files never change.

const postgres = usePostgres();
const LATER = NOON + 60_000;

const versionsOf = ({ migrations }: Schema): number[] => migrations.map((_, i) => i + 1);

async function writtenBy(schema: Schema, version: number) {
  const target = { databaseUrl: await postgres().createDatabase() };
  for (const step of versionsOf(schema).slice(0, version)) {
    await (
      await openDatabase(target, { ...schema, migrations: schema.migrations.slice(0, step) }, QUIET)
    ).close();
    const file = new URL(`versions/${schema.name}-${step}.sql`, import.meta.url);
    await query(target.databaseUrl, await readFile(file, "utf8"));
  }
  return target;
}

describe("a database opens whole, and can be written to", () => {
  test.each(versionsOf(SCHEMA))("the scheduler's of version %i", async (version) => {
    const since = <T>(first: number, ...items: T[]): T[] => (version >= first ? items : []);
    const fieldsSince = (first: number, fields: object): object => (version >= first ? fields : {});
    const standby = { producer: { uid: "a" }, units: { qpu: 1 }, since: NOON, bookedMs: 0, joined: false };
    const selector = [{ key: "rack", operator: "In", values: ["r1"] }];
    const expected = {
      groups: [
        group(1, fieldsSince(3, { state: "standby", startedAt: NOON, standby })),
        group(2, {
          ...{ state: "running", size: 2, priority: 5, sequence: 1, attempt: 2, succeeded: 1 },
          ...{ requests: { cpu: 2000 }, timeLimitMs: 3_600_000, queuedAt: NOON, startedAt: LATER },
          badNodes: since(2, "gpu-9"),
          ...fieldsSince(5, {
            tenant: "lab",
            suspendedBy: "alice",
            shieldedUntil: LATER,
            consumed: { cpu: 60_000 },
          }),
        }),
      ],
      members: [member("a", 1), member("b", 2, { node: "gpu-1", dismissed: true })],
      leases: since(2, lease("l", 2, { state: "held", attributes: { server: "a" } })),
      holds: since(4, hold("h")),
      usage: since(5, { tenant: "lab", used: { cpu: 60_000 }, at: NOON }),
      orders: since<object>(
        5,
        { id: "pause", by: "alice", at: NOON },
        { id: "m", by: "bob", at: LATER, window: { selector, from: LATER, until: NOON + 960_000 } },
      ),
      lastId: 3,
      lastSequence: 2,
    };

    const store = await open(await writtenBy(SCHEMA, version));
    await store.campaign({ seat: "berth-1", url: "http://127.0.0.1:8081", certificates: [] }, 600_000);
    const { stored, commit } = await store.lead();
    expect(stored).toEqual(expected);
    expect(await store.history(2)).toEqual([entry(2, "old")]);
    expect(await store.ended({ limit: 9 })).toEqual([
      finished(3, LATER, { lone: true, sequence: 2, ...fieldsSince(3, { outcome: "NotReleased" }) }),
    ]);
    const provider = { url: "http://127.0.0.1:9090", timeout: 30_000 };
    expect(await store.leasedPools()).toEqual(
      since(6, { name: "matlab", type: "matlab", attributes: {}, provider }),
    );

    const groups = [...stored.groups, group(4)];
    await commit(changes({ groups }));
    expect((await store.lead()).stored).toEqual({ ...expected, groups, lastId: 4 });
  });

  test.each(versionsOf(HUB))("the hub's of version %i", async (version) => {
    const store = await openHubStore(await writtenBy(HUB, version), QUIET);
    onTestFinished(() => store.close());
    const stored = await store.load();
    const record = {
      ...{ id: "live", sequence: 1, namespace: "vision", name: "train", kind: "payload" },
      ...{ submitter: "team", key: "team/key", digest: "digest" },
      ...{ state: "accepted", cluster: "east", shape: "one", message: null, cancelling: true, decisions: 1 },
      ...{ submittedAt: NOON, updatedAt: LATER },
    };
    const role = { requests: { cpu: 1000, pods: 1 }, perpetual: false, nodeRules: {} };
    const terms = {
      attributes: { hours: 2 },
      timeLimitMs: 3_600_000,
      selection: [{ algorithm: "random" }],
      shapes: [
        { name: "one", topology: {}, pools: {}, require: {}, roles: [{ count: 2, labels: {}, role }] },
      ],
    };
    expect(stored).toEqual({
      clusters: [
        {
          name: "east",
          secretHash: "hash-1",
          registeredAt: NOON,
          state: { document: { price: 2 }, at: LATER },
        },
        { name: "west", secretHash: null, registeredAt: LATER },
      ],
      tokens: [{ name: "team", secretHash: "hash-2", namespaces: ["vision"], createdAt: NOON }],
      jobs: [{ record, terms }],
      lastSequence: 2,
    });
    expect((await store.contents(["live"])).get("live")).toEqual({ terms, cargo: { payload: "work" } });
    expect((await store.decisions("live"))[0]!.verdicts).toEqual([
      { cluster: "east", outcome: "won" },
      { cluster: "west", outcome: "unavailable", message: "it has never reported" },
    ]);

    const dispatcher = new Dispatcher(stored, DEFAULT_HUB_SETTINGS, LATER, () => 0);
    applyUpdate(dispatcher, "east", stored.jobs[0]!.record, { state: "cancelled" });
    await store.commit(dispatcher.end());
    expect(await store.list({ limit: 9 })).toMatchObject([
      { id: "over", state: "failed", message: "It broke." },
      { id: "live", state: "cancelled" },
    ]);
  });

  test.each(versionsOf(PROVIDER))("a provider's of version %i", async (version) => {
    const { db, close } = await openDatabase<Tables>(await writtenBy(PROVIDER, version), PROVIDER, QUIET);
    onTestFinished(close);
    const book = await LeaseStore.open(db, "matlab");
    const held = {
      id: "a",
      owner: "east",
      count: 2,
      group: "vision/train",
      since: NOON,
      attributes: { server: "a" },
    };
    expect(await book.list("held", "closed")).toEqual([
      { ...held, state: "held" },
      { id: "b", owner: "east", count: 0, group: "", state: "closed", since: LATER, attributes: {} },
    ]);
    await book.save({ ...held, state: "ending" });
    expect(await book.find("a")).toEqual({ ...held, state: "ending" });
  });
});
