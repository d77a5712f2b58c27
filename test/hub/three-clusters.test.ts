import { afterAll, beforeEach, expect, test } from "vitest";
import type { ClusterList } from "../../src/hub/schemas.ts";
import { GPU, job, type Shape } from "../support/manifests.ts";
import { usePostgres } from "../support/postgres.ts";
import { useLastingSite } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { ADMIN, HubProcess } from "./hub-process.ts";
import { JoinedSite } from "./joined-site.ts";

const CHEAPEST = { algorithm: "constraint", minimize: "state.price" };
const EARLIEST = { algorithm: "earliest" };
const IN_THE_WEST = { spec: { nodeSelector: { region: "west" } } };

const postgres = usePostgres();
const clusters = Object.entries({ east: 1, west: 2, north: 3 }).map(([name, nodes]) => {
  const site = useLastingSite();
  return { name, nodes, site, joined: new JoinedSite(site) };
});
const [east, west, north] = clusters;
let hub: HubProcess;

beforeEach(async () => {
  if (hub) return;
  const database = `--database-url=${await postgres().createDatabase()}`;
  hub = await HubProcess.start(database, "--accept-within=10s", "--quiet-after=15s", "--move-after=2s");
  await Promise.all(
    clusters.map(async ({ name, nodes, site, joined }) => {
      await site.addNodes(nodes, { labels: { region: name } });
      await joined.join(hub, name, await postgres().createDatabase(), { price: nodes });
    }),
  );
  await reports(({ capacity }) => capacity?.[GPU]);
});
afterAll(() => Promise.all([...clusters.map(({ joined }) => joined.stop()), hub?.kill()]));

function reports(until) {
  return waitFor("every cluster's report", () => hub.must<ClusterList>(ADMIN, "GET clusters"), {
    until: ({ clusters }) => clusters.every(until),
    timeoutMs: 60_000,
  });
}

function submit(name: string, pods: number, shape: Shape = {}, selection: object = CHEAPEST) {
  return hub.submit({ manifest: job(name, pods, { gpus: 8, runFor: "0s", ...shape }), selection });
}

/** Waits for its success, checks that each of its pods has had a node once and only there, and returns the cluster. */
async function ranOnce(sent, pods: number): Promise<string> {
  const { cluster } = await hub.job(sent, { state: "succeeded" });
  const starts = clusters.flatMap(({ name, joined }) =>
    [...joined.bound.values()].flatMap((owner) => (owner === sent.name ? name : [])),
  );
  expect(starts, sent.name).toEqual(Array(pods).fill(cluster));
  return cluster;
}

test("each job goes to the cheapest cluster that it fits, and one that fits none waits", async () => {
  const sent = [await submit("one", 1), await submit("two", 2), await submit("three", 3)];
  const [western, huge] = [await submit("western", 1, IN_THE_WEST), await submit("huge", 4)];
  expect(await Promise.all(sent.map((one, i) => ranOnce(one, i + 1)))).toEqual(["east", "west", "north"]);
  expect(await ranOnce(western, 1)).toBe("west");
  expect(await hub.job(huge)).toMatchObject({ state: "waiting", cluster: null });
  await hub.must(ADMIN, `DELETE jobs/${huge.id}`);
});

test("a burst is shared among all three, and each job runs once", async () => {
  await reports(({ capacity, assigned }) => assigned === 0 && capacity[GPU].free === capacity[GPU].total);
  const sizes = [1, 2, 3, 1, 1, 2, 1, 1, 1, 2, 1, 1];
  const sent = [];
  for (const [i, pods] of sizes.entries()) sent.push(await submit(`burst-${i}`, pods, {}, EARLIEST));
  const places = await Promise.all(sent.map((one, i) => ranOnce(one, sizes[i])));
  expect(new Set(places)).toEqual(new Set(["east", "west", "north"]));
});

test("a job that waits long moves to the one cluster of the others that comes free", async () => {
  for (const { site, nodes } of clusters)
    await site.create(job("local", nodes, { gpus: 8, limit: `${nodes}h` }));
  await reports(({ capacity }) => capacity[GPU].free === 0);
  const mover = await submit("mover", 1, {}, EARLIEST);
  await hub.job(mover, { state: "queued", cluster: "east" });
  await north.site.finish("local");
  await hub.job(mover, { cluster: "north" });
  await Promise.all([east, west].map(({ site }) => site.finish("local")));
  await Promise.all(clusters.map(({ site }) => site.job("local", "Complete")));
  expect(await ranOnce(mover, 1)).toBe("north");
});

test("a cluster that goes away loses no job, and none runs twice when it is back", async () => {
  const running = await submit("running", 2, { runFor: undefined });
  await hub.job(running, { state: "running", cluster: "west" });
  const queued = await submit("queued", 2);
  await hub.job(queued, { state: "queued", cluster: "west" });
  const gone = west.joined.ambush("accepted", true, () =>
    Promise.all([west.joined.agent.kill(), west.site.plane.stopApiServer()]),
  );
  const accepted = await submit("accepted", 2);
  await gone;

  const offered = await submit("offered", 2);
  expect(offered.cluster).toBe("west");
  expect(await ranOnce(offered, 2)).toBe("north");
  await reports(({ name, status }) => status === (name === "west" ? "quiet" : "ready"));
  const [later, western] = [await submit("later", 2), await submit("only-west", 1, IN_THE_WEST)];
  expect(await ranOnce(later, 2)).toBe("north");
  const stuck = await Promise.all([running, queued, accepted, western].map((one) => hub.job(one)));
  expect(stuck.map(({ state }) => state)).toEqual(["running", "queued", "accepted", "waiting"]);

  await west.site.plane.startApiServer();
  west.joined.startAgent();
  await west.site.finish("running");
  for (const one of [running, queued, accepted]) expect(await ranOnce(one, 2)).toBe("west");
  expect(await ranOnce(western, 1)).toBe("west");
  expect(await ranOnce(offered, 2)).toBe("north");
}, 240_000);
