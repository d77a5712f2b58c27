import { readFile } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { openDatabase } from "../../src/store/database/open.ts";
import { SCHEMA } from "../../src/store/schema.ts";
import { query, usePostgres } from "../support/postgres.ts";
import { changes, entry, finished, group, hold, lease, member, NOON } from "./records.ts";
import { open, QUIET } from "./setup.ts";

// The versions up to the first recorded release. `versions/berth-N.sql` holds rows as version N wrote them, on top
// of the versions before, and never changes. Later versions are covered by the recordings in `upgrade/`.
const VERSIONS = [1, 2, 3, 4, 5, 6];

const postgres = usePostgres();
const LATER = NOON + 60_000;

async function writtenBy(version: number) {
  const target = { databaseUrl: await postgres().createDatabase() };
  for (const step of VERSIONS.slice(0, version)) {
    await (
      await openDatabase(target, { ...SCHEMA, migrations: SCHEMA.migrations.slice(0, step) }, QUIET)
    ).close();
    const file = new URL(`versions/berth-${step}.sql`, import.meta.url);
    await query(target.databaseUrl, await readFile(file, "utf8"));
  }
  return target;
}

describe("a database opens whole, and can be written to", () => {
  test.each(VERSIONS)("the scheduler's of version %i", async (version) => {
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
      members: [member("a", 1), member("b", 2, { node: "gpu-1", stopping: true })],
      leases: since(2, lease("l", 2, { state: "held", since: LATER, attributes: { server: "a" } })),
      reservations: since(4, hold("h")),
      figures: [],
      sightings: [],
      exclusions: [],
      usage: since(5, { tenant: "lab", used: { cpu: 60_000 }, at: NOON }),
      orders: since<object>(
        5,
        { id: "pause", by: "alice", at: NOON },
        { id: "m", by: "bob", at: LATER, window: { selector, from: LATER, until: NOON + 960_000 } },
      ),
      lastId: 3,
      lastSequence: 2,
    };

    const store = await open(await writtenBy(version));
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
});

test("groups that ended under the release are found by their names, workloads and history", async () => {
  const target = await writtenBy(6);
  await query(
    target.databaseUrl,
    `update berth.groups set owners = '{"Job/Maker": {"uid": "u"}}' where id = 3;
     insert into berth.history (group_id, at, event, message) values (3, now(), 'Started', 'Placed 1 pod on gpu-7.')`,
  );
  const store = await open(target);
  const find = (...words: string[]) => store.ended({ search: { words }, limit: 9 });
  expect(await find("run:3", "vision/train-3", "job/maker", "NotReleased", "started", "gpu-7")).toMatchObject(
    [{ id: 3 }],
  );
  expect(await find("train-2")).toEqual([]);
});
