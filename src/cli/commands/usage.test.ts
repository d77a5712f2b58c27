import { afterEach, expect, test, vi } from "vitest";
import { finished } from "../../../test/store/records.ts";
import { engineApi, gpuNode } from "../../../test/support/engine-api.ts";
import { berth } from "../../../test/support/in-process.ts";
import { GPU } from "../../../test/support/manifests.ts";
import { DAY, HOUR } from "../../core/base/duration.ts";
import { MemoryStore } from "../../sim/memory-store.ts";

vi.setConfig({ testTimeout: 60_000 });

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

const H100 = `${GPU}@h100`;
const FEBRUARY = Date.UTC(2020, 1, 1);
const CONFIG = {
  flavors: [{ name: "h100", nodeSelector: { model: "h100" } }],
  tenants: [
    { name: "007", parent: "lab", namespaces: ["cv"], budget: { per: "quarter", hours: { [H100]: 100 } } },
    { name: "lab", limit: { [GPU]: 16 } },
  ],
};

/** One GPU from two hours before February until six hours into it. */
function overMidnight(id, fields) {
  const on = (hours) => ({ [GPU]: hours * 3600, [H100]: hours * 3600 });
  return finished(id, FEBRUARY + 6 * HOUR, {
    attempt: 1,
    startedAt: FEBRUARY - 2 * HOUR,
    consumed: on(8),
    daily: { [FEBRUARY / DAY - 1]: on(2), [FEBRUARY / DAY]: on(6) },
    ...fields,
  });
}

async function serve(past = []) {
  const ended = async ({ tenants }) => past.filter(({ tenant }) => tenants?.includes(tenant) ?? true);
  const store = Object.assign(new MemoryStore(), { ended, history: async () => [] });
  const api = await engineApi([gpuNode("a", { labels: { model: "h100" } })], { config: CONFIG, store });
  vi.stubEnv("BERTH_SERVER", await api.listen());
  return api;
}

test("the table is a tree, with a row for each resource and flavor", async () => {
  await (await serve()).submit("train", [8], { namespace: "cv", limitMs: 10 * HOUR });
  const [period, , ...rows] = (await berth("usage", "--period", "day")).split("\n");
  expect(period).toMatch(/^From \S+T00:00:00Z to /);
  expect(rows.join("\n").replace(/(\S) +/g, "$1 ")).toMatch(
    /^TENANT .* LEFT\nlab 100% \S+ nvidia.com\/gpu 8 - 16 .*\n +nvidia.com\/gpu@h100 8 - - .*\n {2}007 100% .*\n +nvidia.com\/gpu@h100 8 - - \S+ 100\/quarter 20$/,
  );
});

test("a past month has the hours of its own days, and the CSV has a column that adds up", async () => {
  await serve([
    overMidnight(101, { namespace: "cv", tenant: "007" }),
    overMidnight(102, { namespace: "cv", tenant: "007", daily: undefined, consumed: { [GPU]: 16 * 3600 } }),
    overMidnight(103, { namespace: "old", tenant: "dissolved" }),
  ]);
  const csv = await berth("usage", "--csv", "--since", "2020-01-01", "--until", "2020-02-01");
  const [headings, ...rows] = csv.split("\n").map((row) => row.split(","));
  const picked = ["tenant", "parent", "flavor", "hours", "own_hours"].map((name) => headings.indexOf(name));
  expect(rows.map((row) => picked.map((i) => row[i]).join())).toEqual([
    "lab,,,6,0",
    "lab,,h100,2,0",
    "'007,lab,,6,4",
    "'007,lab,h100,2,2",
    "dissolved,,,2,0",
    "dissolved,,h100,2,2",
  ]);
  const { tenants } = JSON.parse(await berth("usage", "--json", "-n", "cv", "--since", "2020-02-01"));
  expect(tenants.map(({ name, hours }) => [name, hours])).toEqual([["007", { [GPU]: 18, [H100]: 6 }]]);
});

test("work that still runs is counted up to the present", async () => {
  await (await serve()).submit("train", [8], { namespace: "cv", limitMs: HOUR });
  const hours = async () =>
    JSON.parse(await berth("usage", "--json", "--since", "1h")).tenants[0].hours[H100];
  await expect.poll(hours).toBeGreaterThan(0);
});

test("a period that ends before it begins is refused", async () => {
  await serve();
  await expect(berth("usage", "--since", "2020-02-01", "--until", "2020-01-01")).rejects.toThrow(
    "before until",
  );
});

test("history can count the hours that were used between two times, each flavor apart", async () => {
  await serve([overMidnight(101, {})]);
  const january = ["history", "--by-use", "--since", "2020-01-01", "--until", "2020-02-01"];
  expect(await berth(...january)).toMatch(/GPU-HOURS +GPU@H100-HOURS .*\n.*\nTotal +0.00 +2.00 +2.00$/);
  expect(JSON.parse(await berth("history", "--json")).groups[0]).toMatchObject({
    hours: { [GPU]: 8, [H100]: 8 },
    daily: { "2020-01-31": { [GPU]: 2 }, "2020-02-01": { [GPU]: 6 } },
  });
  expect(await berth("history", "--by-use", "--until", "2020-01-31")).toBe("No such groups have ended.");
});

test("history says when its hours are not those of the times that were given", async () => {
  await serve([overMidnight(101, {})]);
  const notes = vi.spyOn(console, "error").mockImplementation(() => {});
  await berth("history");
  await berth("history", "--by-use", "--since", "2020-02-01");
  expect(notes).not.toHaveBeenCalled();
  await berth("history", "--since", "2020-02-01");
  expect(notes).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("add --by-use"));
});

test("a parent's history has its children's groups", async () => {
  await serve(["lab", "007", "other"].map((tenant, i) => overMidnight(101 + i, { tenant })));
  const tenantsUnder = async (name) =>
    JSON.parse(await berth("history", "--json", "--tenant", name)).groups.map(({ tenant }) => tenant);
  expect([await tenantsUnder("lab"), await tenantsUnder("007")]).toEqual([["007", "lab"], ["007"]]);
});

test("nodes are listed with their flavor", async () => {
  await serve();
  expect(await berth("nodes", "-n", "cv")).toMatch(/^NODE +STATE +FLAVOR .*\na +ready +h100 /);
});
