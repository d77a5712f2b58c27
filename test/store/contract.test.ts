import { cp } from "node:fs/promises";
import { sql } from "kysely";
import { describe, expect, test } from "vitest";
import { GROUP_STATES, type GroupRecord, OUTCOMES } from "../../src/engine/ports/records.ts";
import { Deposed } from "../../src/engine/ports/store.ts";
import { openDatabase, type Target } from "../../src/store/database/open.ts";
import { openStore } from "../../src/store/open.ts";
import { SCHEMA } from "../../src/store/schema.ts";
import { usePostgres } from "../support/postgres.ts";
import { changes, entry, finished, group, hold, lease, member, NOON } from "./records.ts";
import { open, QUIET, scratchFolder } from "./setup.ts";

describe("on a Postgres server", () => {
  const postgres = usePostgres();
  contract(async () => ({ databaseUrl: await postgres().createDatabase() }));
});

describe("on the embedded database", () => {
  contract(async () => {
    const dataDir = await scratchFolder();
    await cp(process.env.BERTH_TEST_BLANK_DATA, dataDir, { recursive: true });
    return { dataDir };
  });
});

function contract(newTarget: () => Promise<Target>) {
  const leading = async () => {
    const store = await open(await newTarget());
    const { commit, stored } = await store.lead();
    return { store, commit, stored, reload: async () => (await store.lead()).stored };
  };
  const ids = (groups: readonly GroupRecord[]) => groups.map(({ id }) => id);
  const EMPTY = {
    groups: [],
    members: [],
    leases: [],
    reservations: [],
    figures: [],
    sightings: [],
    exclusions: [],
    usage: [],
    orders: [],
    lastId: 0,
    lastSequence: 0,
  };

  test("what was committed is there after a restart, field for field", async () => {
    const target = await newTarget();
    const groups = [
      group(1),
      group(2 ** 40, {
        lone: true,
        state: "running",
        size: 100_000,
        priority: -2_000_000_000,
        sequence: -(2 ** 41),
        attempt: 3,
        succeeded: 2,
        workloads: {
          "Job/it's_a-name": {
            uid: "uid-1",
            outcome: "Failed",
            podSets: [{ name: "main", count: 2, spent: 1, waves: true }],
          },
        },
        prediction: { typicalMs: 2 ** 38, cautiousMs: 2 ** 39, recentMs: 1000 },
        reservedAt: 2 ** 40,
        waitsUntil: NOON + 8,
        lostAt: NOON + 7,
        lastExit: { at: NOON + 6, outcome: "Failed" },
        avoided: ["pool/matlab"],
        backoff: { failures: 2, message: "It failed.", retryAt: NOON + 1, noPreemptionUntil: NOON + 2 },
        repairs: { count: 1, cause: { reason: "NodeLost", message: "It went." } },
        progress: {
          reportedAt: NOON,
          tasks: 1,
          outstanding: 1,
          failed: 0,
          position: 2,
          frontAt: NOON,
          problem: "slow",
        },
        requests: { cpu: 1500, memory: Number.MAX_SAFE_INTEGER, "nvidia.com/gpu": 8 },
        timeLimitMs: 2 ** 40,
        queuedAt: NOON + 1,
        startedAt: NOON + 999,
        outcome: "Deleted",
        badNodes: ["gpu-2", "gpu-1.example.com"],
        tenant: "vision",
        suspendedBy: "system:serviceaccount:ops:steering",
        consumed: { cpu: 1500.5, "cpu@h100": 1500.5 },
        daily: { 20833: { cpu: 1000, "cpu@h100": 1000 }, 20834: { cpu: 500.5, "cpu@h100": 500.5 } },
        after: [
          { name: "prep", on: "succeeded", run: 2 ** 40 - 1, met: true },
          { name: "other", on: "started", run: "uid-2" },
        ],
        submitter: "oidc:ada@example.com",
        nodes: ["gpu-2", "null", "gpu-1.example.com"],
        noticeUntil: NOON + 10,
        limitChanges: { extendedMs: 2 ** 33, cutMs: 1 },
        shieldedUntil: NOON + 7,
        preemptible: true,
        stages: { sets: { "MPIJob/a launcher": { taken: 0, awaited: 1 } }, dueSince: NOON },
        standby: {
          producer: { uid: "a", owner: "uid-1" },
          units: { qpu: 1 },
          since: NOON,
          bookedMs: 60_000,
          release: { at: NOON + 5, ids: ["task/1"], id: "task/1", resultUri: "s3://results/1" },
          joined: true,
        },
      }),
    ];
    const members = [
      member("a", 1, { statedLimitMs: 0 }),
      member("b", 2 ** 40, {
        statedLimitMs: 2 ** 40,
        node: "gpu-1",
        devices: [
          {
            claim: "gpus",
            devices: [
              { id: "d/p/gpu-0", request: "gpu", class: "d/gpu", part: 0.25, share: { memory: 2e13 } },
            ],
          },
        ],
        ordinal: 2 ** 40,
        stopping: true,
        optional: true,
        deadline: NOON + 3,
        usage: { since: NOON, requests: { cpu: 1 } },
        refusal: { count: 1, node: "gpu-2", message: "no", retryAt: NOON },
        blindMs: 5,
        pulling: true,
      }),
    ];
    const leases = [
      lease("a", 1),
      lease("b", 2 ** 40, { count: 2 ** 31 - 1, state: "held", attributes: { my_ids: 'i-1,"é"' } }),
    ];
    const reservations = [
      hold("a"),
      hold("b", { cause: "podSet", groupId: 1 }, { timeLimitMs: 2 ** 40, borrows: true, claimedPods: 2 }),
      hold("c", { cause: "preemption", groupId: 1, expiresAt: Infinity, until: Infinity, hold: undefined }),
      hold("spare/1", { cause: "spare", groupId: 1, expiresAt: Infinity, hold: undefined }),
    ];
    const figures = [{ pool: "matlab", total: 9, inUse: 5, at: NOON, outside: 3, seen: { b: 2 } }];
    const sightings = [
      { pool: "garnet", namespace: "", waitMs: 2 ** 35, length: undefined, at: NOON, until: NOON + 5 },
      { pool: "garnet", namespace: "vision", waitMs: 0, length: 7, at: NOON, until: NOON + 6 },
    ];
    const exclusions = [{ node: "gpu-3", until: NOON + 4 }];
    const spent = { day: { since: NOON, used: {} }, quarter: { since: 0, used: { "memory@h100": 2 ** 70 } } };
    const usage = [
      { tenant: "speech", used: {}, at: NOON, spent: undefined },
      { tenant: "vision", used: { memory: 2 ** 70, cpu: 0.25 }, at: NOON, spent },
    ];
    const selector = [{ key: "rack", operator: "In", values: ["r1"] }] as const;
    const orders = [
      { id: "a", by: "admin", at: NOON },
      { id: "b", by: "admin", at: NOON + 1, window: { selector, from: NOON + 2, until: NOON + 3 } },
    ];
    const lifted = { id: "c", by: "admin", at: NOON, endedAt: NOON, endedBy: "admin" };
    const first = await openStore(target, QUIET);
    const { stored, commit } = await first.lead();
    expect(stored).toEqual(EMPTY);
    await commit(
      changes({
        groups: groups.toReversed(),
        members,
        leases,
        reservations,
        figures,
        sightings,
        exclusions,
        usage,
        orders: [...orders, lifted],
      }),
    );
    await first.markWatched(NOON + 9);
    await first.close();

    const second = await (await open(target)).lead();
    expect(second.stored).toStrictEqual({
      groups,
      members,
      leases,
      reservations,
      figures,
      sightings,
      exclusions,
      usage,
      orders,
      lastId: 2 ** 40,
      lastSequence: 2 ** 41,
      watchedUntil: NOON + 9,
    });
  });

  test("a lease changes state, outlives its pruned group, and goes when it is released", async () => {
    const { store, commit, reload } = await leading();
    await commit(changes({ groups: [group(1)], leases: [lease("a", 1), lease("b", 1)] }));
    const ending = lease("a", 1, { state: "ending", attributes: { seat: "7" } });
    await commit(changes({ groups: [finished(1, NOON)], leases: [ending] }, { leases: ["b"] }));
    await store.prune(NOON + 1);
    expect(await store.ended({ limit: 1 })).toEqual([]);
    expect((await reload()).leases).toEqual([ending]);
  });

  test("a hold is renewed, drawn on and lifted, though not by a deposed leader", async () => {
    const { commit, reload } = await leading();
    await commit(changes({ reservations: [hold("a"), hold("b")] }));
    const drawn = hold(
      "a",
      { slots: [], expiresAt: NOON + 90_000, until: NOON + 990_000 },
      { claimedPods: 2 },
    );
    await commit(changes({ reservations: [drawn] }, { reservations: ["b"] }));
    await reload();
    await expect(commit(changes({ reservations: [hold("c")] }, { reservations: ["a"] }))).rejects.toThrow(
      Deposed,
    );
    expect((await reload()).reservations).toEqual([drawn]);
  });

  test("a deposed leader can neither add a lease nor release one", async () => {
    const { commit, reload } = await leading();
    await commit(changes({ leases: [lease("a", 1)] }));
    await reload();
    await expect(commit(changes({ leases: [lease("b", 1)] }, { leases: ["a"] }))).rejects.toThrow(Deposed);
    expect((await reload()).leases).toEqual([lease("a", 1)]);
  });

  test("a database as the first migration left it opens whole, and takes what came later", async () => {
    const target = await newTarget();
    const { db, close } = await openDatabase(
      target,
      { ...SCHEMA, migrations: SCHEMA.migrations.slice(0, 1) },
      QUIET,
    );
    const noon = new Date(NOON).toISOString();
    await sql`
      insert into berth.groups (id, namespace, name, lone, state, priority, attempt, succeeded, owners, requests, created_at)
      values (1, 'vision', 'train-1', false, 'provisional', 0, 1, 0, '{}', '{}', ${noon})`.execute(db);
    await sql`insert into berth.members values ('a', 1, null, false)`.execute(db);
    await sql`insert into berth.history (group_id, at, event, message) values (1, ${noon}, 'Queued', 'old')`.execute(
      db,
    );
    await sql`update berth.leadership set last_id = 1`.execute(db);
    await close();

    const store = await open(target);
    const { stored, commit } = await store.lead();
    expect(stored).toEqual({ ...EMPTY, groups: [group(1)], members: [member("a", 1)], lastId: 1 });
    expect(await store.history(1)).toEqual([entry(1, "old")]);
    const later = { groups: [group(1, { badNodes: ["gpu-1"] })], leases: [lease("a", 1)] };
    await commit(changes(later));
    expect((await store.lead()).stored).toMatchObject(later);
  });

  test("a commit replaces what changed, absent values included, and removes the departed", async () => {
    const { commit, reload } = await leading();
    const started = group(1, { state: "starting", startedAt: NOON });
    await commit(changes({ groups: [started], members: [member("a", 1, { node: "n" }), member("b", 1)] }));
    const groups = [group(1, { state: "queued", attempt: 2 }), group(2)];
    await commit(changes({ groups, members: [member("a", 2)] }, { members: ["b", "never-seen"] }));
    expect(await reload()).toEqual({ ...EMPTY, groups, members: [member("a", 2)], lastId: 2 });
  });

  test("a commit is all or nothing, and a failed one does not spoil the next", async () => {
    const { store, commit, reload } = await leading();
    const stray = changes({ groups: [group(9)], history: [entry(9, "lost")], members: [member("a", 404)] });
    await expect(commit(stray)).rejects.toThrow(/foreign key/);
    await commit(changes({ groups: [group(1)] }));
    expect(await reload()).toEqual({ ...EMPTY, groups: [group(1)], lastId: 1 });
    expect(await store.history(9)).toEqual([]);
  });

  test("a deposed leader commits nothing, and is told so even when nothing changed", async () => {
    const { store, commit, reload } = await leading();
    await commit(changes({ groups: [group(1)], members: [member("a", 1)] }));
    const before = await reload();
    const late = {
      groups: [group(2)],
      members: [member("b", 1)],
      deleted: { members: ["a"], leases: [], reservations: [] },
      history: [entry(1, "late")],
    };
    await expect(commit(changes(late))).rejects.toThrow(Deposed);
    await expect(commit(changes())).rejects.toThrow(Deposed);
    expect(await reload()).toEqual(before);
    expect(await store.history(1)).toEqual([]);
  });

  test("a commit may hold 100,000 members", async () => {
    const { commit, reload } = await leading();
    const members = Array.from({ length: 100_000 }, (_, i) =>
      member(`uid-${i}`, 1, { node: `node-${i % 5000}` }),
    );
    await commit(changes({ groups: [group(1)], members }));
    await commit(changes({}, { members: members.slice(0, -1).map(({ uid }) => uid) }));
    expect((await reload()).members).toEqual(members.slice(-1));
  });

  test("every state and outcome is accepted, and a group that breaks a rule is not", async () => {
    const { commit } = await leading();
    const save = (fields: Partial<GroupRecord>) => commit(changes({ groups: [group(1, fields)] }));
    for (const state of GROUP_STATES.filter((state) => state !== "finished" && state !== "cancelled")) {
      await save({ state, startedAt: NOON, standby: { units: {}, since: NOON, bookedMs: 0, joined: false } });
    }
    for (const outcome of OUTCOMES) {
      const state = ["Cancelled", "Deleted", "Abandoned"].includes(outcome) ? "cancelled" : "finished";
      await save({ state, outcome, endedAt: NOON });
    }
    const broken: [string, Partial<GroupRecord>][] = [
      ["attempts_count_from_one", { attempt: 0 }],
      ["started_has_start", { state: "running" }],
      ["end_only_when_over", { state: "finished", outcome: "Failed" }],
      ["end_only_when_over", { state: "queued", outcome: "Failed", endedAt: NOON }],
      ["over_has_outcome", { state: "finished", endedAt: NOON }],
      ["outcome_decides_state", { state: "finished", outcome: "Deleted", endedAt: NOON }],
      ["outcome_decides_state", { state: "finished", outcome: "Cancelled", endedAt: NOON }],
      ["outcome_decides_state", { state: "cancelled", outcome: "DependencyFailed", endedAt: NOON }],
      ["outcome_decides_state", { state: "cancelled", outcome: "TimeLimit", endedAt: NOON }],
    ];
    for (const [rule, fields] of broken) await expect(save(fields)).rejects.toThrow(rule);
  });

  test("text that Postgres cannot hold does not fail a commit", async () => {
    const { store, commit } = await leading();
    const groups = [group(1, { workloads: { "Job/\0": { uid: "uid" } } })];
    await commit(changes({ groups, history: [entry(1, "\0 \ud800 \\\0 \\u0000 🚢")] }));
    expect(await store.history(1)).toEqual([entry(1, "\ufffd \ufffd \\\ufffd \\u0000 🚢")]);
  });

  test("groups that are over leave the line for the archive, the latest to end first", async () => {
    const { store, commit, reload } = await leading();
    const latest = finished(2, NOON + 3, { name: "again" });
    const cancelled = finished(3, NOON + 1, { name: "again", state: "cancelled", outcome: "Deleted" });
    await commit(
      changes({ groups: [group(1), latest, cancelled, finished(4, NOON + 2, { namespace: "nlp" })] }),
    );

    expect(ids((await reload()).groups)).toEqual([1]);
    expect(ids(await store.ended({ limit: 10 }))).toEqual([2, 4, 3]);
    expect(await store.ended({ limit: 1 })).toStrictEqual([latest]);
    expect(ids(await store.ended({ namespace: "nlp", name: undefined, limit: 10 }))).toEqual([4]);
    expect(ids(await store.ended({ namespace: "vision", name: "again", limit: 10 }))).toEqual([2, 3]);
    const onlyCancelled = { state: "cancelled" as const, limit: 1 };
    expect(await store.ended(onlyCancelled)).toEqual([cancelled]);
  });

  test("an ended group is known by its own name and by those of its workloads", async () => {
    const { store, commit } = await leading();
    const workloads = { "Job/prep": { uid: "a" }, "JobSet/it's": { uid: "b" } };
    const groups = [
      finished(1, NOON, { name: "prep" }),
      finished(2, NOON + 1, { workloads }),
      finished(3, NOON + 2, { workloads, namespace: "nlp" }),
      group(4, { name: "prep" }),
    ];
    await commit(changes({ groups }));
    const knownAs = async (name: string) =>
      ids(await store.ended({ namespace: "vision", knownAs: name, limit: 10 }));
    expect([await knownAs("prep"), await knownAs("it's")]).toEqual([[2, 1], [2]]);
    for (const other of ["Job", "Job/prep", "pre", "%"]) expect(await knownAs(other)).toEqual([]);
  });

  test("an ended group is found by any part of its names, pods, nodes and history, and text stays text", async () => {
    const { store, commit } = await leading();
    const pod = (groupId: number, name: string, node?: string) => ({ groupId, name, node });
    const find = async (text: string, filter = {}) =>
      ids(await store.ended({ search: { words: text.split(" ") }, limit: 9, ...filter }));
    await commit(
      changes({
        groups: [group(1), group(2), group(3)],
        history: [entry(1, "Waited for Ansys."), entry(2, "It's 100% of a_b\\c."), entry(3, "ansys")],
        pastPods: [pod(1, "early-x7k2p", "gpu-old"), pod(3, "gone-0")],
      }),
    );
    const workloads = { "JobSet/pipeline": { uid: "a" } };
    const ending = changes({
      groups: [
        finished(1, NOON, { workloads, nodes: ["gpu-new"], submitter: "ada" }),
        finished(2, NOON, { namespace: "nlp", outcome: "Failed" }),
      ],
      history: [entry(1, "Its last words.")],
      pastPods: [pod(1, "late-q9z4m")],
    });
    await commit(ending);
    await commit(ending);

    const first = "vision/train-1|RUN:1|jobset/pipe|x7k2p|q9z4m|gpu-old|gpu-new|ada|ANSYS queued|words last";
    for (const text of first.split("|")) expect(await find(text), text).toEqual([1]);
    for (const text of ["nlp", "failed", "%", "_", "\\", "it's"]) expect(await find(text), text).toEqual([2]);
    for (const text of ["ansys nlp", "tr%n", "tr_in", ".*", "';--", "gone-0"])
      expect(await find(text), text).toEqual([]);
    expect(await find("train")).toEqual([2, 1]);
    expect(await find("train", { namespace: "vision" })).toEqual([1]);
    expect(await find("train", { state: "cancelled" })).toEqual([]);
    expect(await store.mentions([3], { words: ["ANSYS", "gone-0", "%", '{"}'] })).toEqual(
      expect.arrayContaining(["ANSYS", "gone-0"].map((word) => ({ groupId: 3, word }))),
    );
    expect(await store.mentions([3], { words: ["%", '{"}'] })).toEqual([]);
    await store.prune(NOON + 1);
    expect(await find("train")).toEqual([]);
  });

  test("a search reads past thousands of groups, a page at a time, until it is given up", async () => {
    const { store, commit } = await leading();
    // A search reads 4,000 at once, so those on each side of that border are among the matches.
    const needles = [4100, 101, 100, 1];
    const groups = Array.from({ length: 4100 }, (_, i) =>
      finished(i + 1, NOON + (i >> 3), needles.includes(i + 1) ? { name: "needle" } : {}),
    );
    await commit(changes({ groups }));
    const search = { words: ["needle"] };
    const page = await store.ended({ search, limit: 3 });
    expect(ids(page)).toEqual([4100, 101, 100]);
    expect(ids(await store.ended({ search, limit: 3, after: page[2] }))).toEqual([1]);
    expect(ids(await store.ended({ search, limit: 9, since: NOON + 1, until: NOON + 99 }))).toEqual([
      101, 100,
    ]);
    const givenUp = { ...search, signal: AbortSignal.abort() };
    await expect(store.ended({ search: givenUp, limit: 9 })).rejects.toThrow(/aborted/);
  });

  test("a tenant's bills are replaced by its next record", async () => {
    const { commit, reload } = await leading();
    const billed = (cpu: number) => ({
      tenant: "vision",
      used: { cpu },
      at: NOON + cpu,
      spent: { month: { since: NOON, used: { cpu } } },
    });
    await commit(changes({ usage: [billed(1)] }));
    await commit(changes({ usage: [billed(2)] }));
    expect((await reload()).usage).toEqual([billed(2)]);
  });

  test("ended groups are found by tenant and time, and a page at a time", async () => {
    const { store, commit } = await leading();
    const times = [NOON, NOON + 1, NOON + 1, NOON + 1, NOON + 2];
    await commit(
      changes({ groups: times.map((at, i) => finished(i + 1, at, { tenant: i % 2 ? "b" : "a" })) }),
    );
    expect(ids(await store.ended({ tenants: ["b", "c"], limit: 10 }))).toEqual([4, 2]);
    expect(ids(await store.ended({ tenants: ["a", "b"], limit: 2 }))).toEqual([5, 4]);
    expect(ids(await store.ended({ since: NOON + 1, until: NOON + 2, limit: 10 }))).toEqual([4, 3, 2]);
    expect(ids(await store.ended({ after: { endedAt: NOON + 1, id: 3 }, limit: 10 }))).toEqual([2, 1]);
  });

  test("pruning forgets old groups and long histories, but never an id or a place in line", async () => {
    const target = await newTarget();
    const store = await openStore(target, QUIET);
    const { commit } = await store.lead();
    const long = Array.from({ length: 130 }, (_, i) => entry(1, `entry ${i}`));
    await commit(
      changes({
        groups: [group(1), finished(2, NOON), finished(3, NOON - 1, { sequence: 7 })],
        members: [member("left-behind", 3)],
        history: [entry(2, "kept"), entry(3, "forgotten"), ...long],
      }),
    );
    expect(await store.history(1)).toEqual(long.slice(30));

    await store.prune(NOON);
    expect(ids(await store.ended({ limit: 10 }))).toEqual([2]);
    expect(await store.history(1)).toEqual(long.slice(30));
    expect((await store.lead()).stored).toEqual({
      ...EMPTY,
      groups: [group(1)],
      lastId: 3,
      lastSequence: 7,
    });
    await store.close();

    const { db, close } = await openDatabase(target, SCHEMA, QUIET);
    const { rows } = await sql`select count(*) from berth.history`.execute(db).finally(close);
    expect(rows).toEqual([{ count: 101 }]);
  });

  test("a database that a newer Berth has migrated is refused", async () => {
    const target = await newTarget();
    const newer = { ...SCHEMA, migrations: [...SCHEMA.migrations, "create table berth.future ()"] };
    await (await openDatabase(target, newer, QUIET)).close();
    await expect(open(target)).rejects.toThrow(/written by a newer Berth.*Upgrade Berth/);
  });

  test("a migration may take as long as it needs", async () => {
    const noting = "create table other.seen as select current_setting('statement_timeout') as timeout";
    const { db, close } = await openDatabase(
      await newTarget(),
      { name: "other", migrations: [noting] },
      QUIET,
    );
    const seen = await db.selectFrom("other.seen").selectAll().execute();
    await close();
    expect(seen).toEqual([{ timeout: "0" }]);
  });

  test("another service migrates a schema of its own, all or nothing", async () => {
    const target = await newTarget();
    await (await openStore(target, QUIET)).close();
    const migrateOther = (...migrations: string[]) =>
      openDatabase(target, { name: "other", migrations }, QUIET);
    await (await migrateOther("create table other.a ()")).close();
    await expect(migrateOther("ran before", "create table other.b ()", "nonsense")).rejects.toThrow(/syntax/);
    await (await migrateOther("ran before", "create table other.b ()")).close();
    expect((await (await open(target)).lead()).stored).toEqual(EMPTY);
  });
}
