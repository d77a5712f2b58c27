import { expect, test } from "vitest";
import { NOON } from "../../test/store/records.ts";
import { memoryApi, poolView } from "../../test/support/memory-api.ts";
import { Problem } from "../http/problem.ts";
import { PoolList } from "./schemas.ts";

const REPORT = { sequence: 5, total: 10, inUse: 3 };

function serve() {
  const { app, queue } = memoryApi();
  queue.poolViews = [
    poolView("garnet"),
    poolView("ansys", {
      kind: "pushed",
      free: undefined,
      reportedAt: NOON,
      problem: "its last report is stale",
    }),
  ];
  const put = (pool: string, body: object) =>
    app.inject({ method: "PUT", url: `/v1/pools/${pool}/availability`, body });
  return { app, queue, put };
}

test("pools are listed with null for what is not known", async () => {
  const body = (await serve().app.inject("/v1/pools")).json();
  expect(PoolList.parse(body)).toEqual(body);
  expect(body.pools).toMatchObject([
    { name: "garnet", free: 4, reportedAt: null, problem: null },
    {
      name: "ansys",
      free: null,
      reportedAt: "2027-01-15T12:00:00.000Z",
      problem: "its last report is stale",
    },
  ]);
});

test("a probe's sighting is shown only to those who may list its namespace's groups", async () => {
  const check = async (_, permission) => {
    if (permission?.resource === "groups" && permission.namespace !== "ours") throw new Problem(403, "no");
    return "ada";
  };
  const { app, queue } = memoryApi({ check });
  const seen = (waitMs, namespace?) => ({ waitMs, at: NOON, namespace });
  queue.poolViews = [
    poolView("both", { queues: [seen(1000, "theirs"), seen(2000, "ours")] }),
    poolView("foreign", { queues: [seen(3000, "theirs")] }),
    poolView("reported", { queues: [seen(4000)] }),
  ];
  expect((await app.inject("/v1/pools")).json().pools).toMatchObject([
    { queue: { waitSeconds: 2, source: "probe" } },
    { queue: null },
    { queue: { waitSeconds: 4, source: "provider" } },
  ]);
});

test("the reply to a report says whether it was taken", async () => {
  const { queue, put } = serve();
  expect((await put("ansys", REPORT)).json()).toEqual({ accepted: true });
  expect((await put("ansys", { ...REPORT, inUse: 0 })).json()).toEqual({ accepted: false });
  expect(queue.reports.get("ansys")).toEqual(REPORT);
});

test.for<[string, string, object, number, RegExp]>([
  ["an unknown pool", "matlab", {}, 404, /no pool "matlab"/],
  ["a pool that is not pushed", "garnet", {}, 409, /takes no reports/],
  ["a missing figure", "ansys", { inUse: undefined }, 400, /^inUse: /],
  ["a negative figure", "ansys", { inUse: -1 }, 400, /^inUse: /],
  ["a figure past 32 bits", "ansys", { total: 2 ** 31 }, 400, /^total: /],
  ["a sequence that cannot be compared exactly", "ansys", { sequence: 2 ** 53 }, 400, /^sequence: /],
  ["a large body", "ansys", { note: "x".repeat(5000) }, 413, /too large/],
])("a report is refused for %s", async ([, pool, fields, status, detail]) => {
  const { queue, put } = serve();
  expect((await put(pool, { ...REPORT, ...fields })).json()).toMatchObject({
    status,
    detail: expect.stringMatching(detail),
  });
  expect(queue.reports.size).toBe(0);
});
