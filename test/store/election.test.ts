import { expect, test } from "vitest";
import { HOUR } from "../../src/core/base/duration.ts";
import { Deposed } from "../../src/engine/ports/store.ts";
import { usePostgres } from "../support/postgres.ts";
import { changes, group, lease } from "./records.ts";
import { open } from "./setup.ts";

const postgres = usePostgres();

async function replicas(...seats: string[]) {
  const databaseUrl = await postgres().createDatabase();
  return Promise.all(
    seats.map(async (seat) => {
      const store = await open({ databaseUrl });
      const candidate = { seat, url: `http://${seat}`, certificates: [`${seat}'s`] };
      return { ...store, stand: (ttlMs = HOUR) => store.campaign(candidate, ttlMs) };
    }),
  );
}

test("of many who stand at once, one wins, and the rest learn how to reach it", async () => {
  const all = await replicas("a", "b", "c", "d", "e");
  const winners = (await Promise.all(all.map(({ stand }) => stand()))).filter((it) => it?.ours);
  expect(winners).toHaveLength(1);
  for (const { stand } of all) expect(await stand()).toEqual({ ...winners[0], ours: expect.any(Boolean) });
});

test("a standby cannot begin a term, and a renewal does not end the leader's", async () => {
  const [a, b] = await replicas("a", "b");
  await a!.stand();
  const { commit } = await a!.lead();
  expect(await b!.stand()).toMatchObject({ ours: false, url: "http://a", certificates: ["a's"] });
  await expect(b!.lead()).rejects.toThrow(Deposed);
  await b!.resign();
  await a!.stand();
  await commit(changes({ groups: [group(1)] }));
  expect((await a!.lead()).stored.groups).toEqual([group(1)]);
});

test("winning an expired row fences the old leader, even before the winner has read anything", async () => {
  const [a, b] = await replicas("a", "b");
  await a!.stand(0);
  const { commit } = await a!.lead();
  expect(await b!.stand()).toMatchObject({ ours: true });
  await expect(commit(changes({ groups: [group(1)] }))).rejects.toThrow(Deposed);
  await expect(a!.lead()).rejects.toThrow(Deposed);
  expect(await a!.stand()).toMatchObject({ ours: false, url: "http://b" });
});

test("one that abstains takes no empty row, and keeps its own only until another stands", async () => {
  const [a, b] = await replicas("a", "b");
  expect(await a!.abstain()).toBeUndefined();
  await a!.stand();
  const { commit } = await a!.lead();
  expect(await a!.abstain()).toMatchObject({ ours: true });
  expect(await b!.abstain()).toMatchObject({ ours: false, url: "http://a" });
  await commit(changes({ groups: [group(1)] }));
  expect(await b!.stand()).toMatchObject({ ours: true });
  expect(await a!.abstain()).toMatchObject({ ours: false, url: "http://b" });
  await expect(commit(changes({ groups: [group(2)] }))).rejects.toThrow(Deposed);
});

test("one that resigns can commit nothing more, and is followed at once", async () => {
  const [a, b] = await replicas("a", "b");
  await a!.stand();
  const { commit } = await a!.lead();
  await a!.resign();
  await expect(commit(changes())).rejects.toThrow(Deposed);
  expect(await b!.stand()).toMatchObject({ ours: true });
});

test("a new process in the leader's seat leads at once, and two that claim one seat do not take turns", async () => {
  const [old, fresh] = await replicas("a", "a");
  await old!.stand();
  expect(await fresh!.stand()).toMatchObject({ ours: true });
  expect(await old!.stand()).toMatchObject({ ours: false });
});

test("pools are remembered only as the leader gives them, and recalled only while they have leases", async () => {
  const [a, b] = await replicas("a", "b");
  const held = lease("l", 1);
  const pool = { name: held.pool, type: "t", attributes: {}, provider: { url: "http://p", timeout: 5 } };
  await a!.stand();
  await a!.rememberPools([pool, { ...pool, name: "idle", provider: null }]);
  await b!.rememberPools([{ ...pool, provider: null }]);
  const { commit } = await a!.lead();
  await commit(changes({ leases: [held] }));
  expect(await b!.leasedPools()).toEqual([pool]);
  await commit(changes({}, { leases: [held.id] }));
  expect(await b!.leasedPools()).toEqual([]);
});
