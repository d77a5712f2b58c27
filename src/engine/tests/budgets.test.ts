import { expect, test } from "vitest";
import { endOf, startOf } from "../../core/base/calendar.ts";
import { H100, modelsOf, parent, pods, sharing, tenant, twoFlavors } from "./sharing.fixture.ts";
import { cpus, GPU, ms, nodes, Stage, shape } from "./stage.fixture.ts";

const A = { namespace: "a" };
const daily = (hours, resource = GPU) => ({ budget: { per: "day", hours: { [resource]: hours } } });
const stageOf = (...tenants) => new Stage(nodes(8, { gpu: 1 }), sharing(tenants));

test.each([
  ["week", "2026-12-31T12:00Z", "2026-12-28", "2027-01-04"],
  ["month", "2028-02-29T23:59Z", "2028-02-01", "2028-03-01"],
  ["month", "2027-01-01T00:00Z", "2027-01-01", "2027-02-01"],
  ["quarter", "2026-12-31T12:00Z", "2026-10-01", "2027-01-01"],
  ["quarter", "2027-02-10T12:00Z", "2027-01-01", "2027-04-01"],
])("the %s of %s runs from %s to %s", (period, time, start, end) => {
  expect([startOf(period, Date.parse(time)), endOf(period, Date.parse(time))]).toEqual(
    [start, end].map(Date.parse),
  );
});

test("a group starts only if its whole limit fits, and what running work leaves unused comes back", async () => {
  const stage = stageOf(tenant("a", daily(10)));
  await stage.job("first", pods(2), { ...A, limit: "4h", runs: "1h" });
  await stage.job("second", pods(2), { ...A, limit: "4h", runs: "4h" });
  await stage.job("third", pods(1), { ...A, limit: "1h", runs: "1h" });
  await stage.job("fourth", pods(1), { ...A, limit: "2h", runs: "1h" });
  expect(stage.group("second").wait).toMatchObject({
    reason: "OverBudget",
    message: `Tenant a may use 10 hours of ${GPU} in a day. It has 1 left beside what runs, and this may take 8. The budget renews at 1970-01-02 00:00:00 UTC.`,
  });
  await stage.pass("3h");
  await stage.restart();
  await stage.pass("2d");
  expect(["third", "fourth", "second"].map((name) => stage.startOf(name))).toEqual([0, ms("1h"), ms("1d")]);
});

test("a group needs a time limit only if it asks for what is budgeted", async () => {
  const stage = stageOf(tenant("a", daily(10)), tenant("b", { ...daily(10), defaultTimeLimitMs: ms("1h") }));
  await stage.job("open-ended", pods(1), A);
  await stage.job("cores", [cpus(1)], A);
  await stage.job("defaulted", pods(1), { namespace: "b" });
  expect(stage.group("open-ended").wait.message).toMatch("needs a time limit");
  expect(stage.jobsThat("bound")).toEqual(["cores", "defaulted"]);
});

test("children spend their parent's budget, and an extension must fit it too", async () => {
  const stage = stageOf(
    parent("lab", daily(10)),
    tenant("a", { parent: "lab" }),
    tenant("b", { parent: "lab" }),
  );
  await stage.job("done", pods(4), { namespace: "b", limit: "1h", runs: "1h" });
  await stage.pass("1h");
  await stage.restart();
  await stage.job("job", pods(2), { ...A, limit: "2h" });
  const refused = await stage.answer(stage.scheduler.steering.extend(stage.group("job").id, ms("2h"), "ops"));
  expect(refused).toEqual({
    possibleMs: ms("1h"),
    refusal: expect.stringContaining("Tenant lab has too little left"),
  });
  await stage.pass("30m");
  expect(stage.scheduler.tenants()[0]).toMatchObject({
    hours: { day: { [GPU]: 5 } },
    left: { hours: { [GPU]: 2 }, renewsAt: ms("1d") },
  });
});

test("a hold is no way round it", async () => {
  const stage = stageOf(tenant("a", daily(4)));
  await stage.pass();
  expect(await stage.hold("big", [shape("s", pods(2))], { ...A, limit: "3h" })).toMatchObject({
    denied: "quota",
  });
  await stage.hold("small", [shape("s", pods(2))], { ...A, limit: "1h" });
  await stage.job("claimant", pods(2), { ...A, hold: "small", limit: "9h" });
  expect(stage.group("claimant").wait.reason).toBe("OverBudget");
});

test("a budget of one flavor sends work to another", async () => {
  const stage = twoFlavors(sharing([tenant("a", daily(3, H100))]));
  for (const name of ["p", "q"]) await stage.job(name, pods(1), { ...A, limit: "2h" });
  expect([modelsOf(stage, "p"), modelsOf(stage, "q")]).toEqual([["h100"], ["t4"]]);
});

test("hours fall on the days on which they were used", async () => {
  const stage = stageOf(tenant("a", daily(100)));
  await stage.pass("20h");
  await stage.job("long", pods(1), { ...A, limit: "30h", runs: "30h" });
  await stage.pass("31h");
  expect(Object.values(stage.group("long").daily).map((used) => used[GPU] / 3600)).toEqual([4, 24, 2]);
  expect(stage.scheduler.tenants()[0].hours).toMatchObject({ day: { [GPU]: 2 }, month: { [GPU]: 30 } });
});

test("the time that pods take to stop is set aside, while they run and while they stop", async () => {
  const stage = stageOf(tenant("a", daily(4)));
  await stage.job("first", pods(1), { ...A, limit: "1h", stops: "1h" });
  await stage.job("second", pods(1), { ...A, limit: "2h", stops: "30m" });
  await stage.pass("23h");
  expect(stage.group("second").wait.reason).toBe("OverBudget");
  expect(stage.scheduler.tenants()[0].hours.day[GPU]).toBe(2);
});

test("a producer's longest wait is set aside", async () => {
  const stage = stageOf(tenant("a", daily(10)));
  await stage.job("patient", pods(2), { ...A, limit: "1h", shared: {} });
  expect(stage.group("patient").wait.message).toMatch("may take 74. Its producer's wait is 72 of that");
  await stage.job("brief", pods(2), { ...A, limit: "1h", shared: { longestWaitMs: ms("6h") } });
  await stage.job("other", pods(1), { ...A, limit: "4h" });
  await stage.restart();
  expect(stage.jobsThat("bound")).toEqual(["brief"]);
  expect(stage.group("other").wait.message).toMatch("It has 3 left");
});
