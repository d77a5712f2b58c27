import { afterEach, expect, test, vi } from "vitest";
import { Matcher } from "../../core/match/matcher.ts";
import { Guarantee } from "../../core/quota/guarantee.ts";
import { H100, modelsOf, pods, sharing, T4, tenant, twoFlavors } from "./sharing.fixture.ts";
import { GPU, ms, nodes, Stage } from "./stage.fixture.ts";

// What one tenant's group has been told is used again for others', and for later passes, only while it is still true.

const A = { namespace: "a" };
const B = { namespace: "b" };

afterEach(() => vi.restoreAllMocks());

test("the searches of a pass do not grow with the tenants that wait for one shape", async () => {
  const searchesWith = async (count) => {
    const names = Array.from({ length: count }, (_, i) => `team-${i}`);
    const stage = twoFlavors(sharing(names.map((name) => tenant(name, { limit: { [H100]: 4 } }))));
    for (const model of ["h100", "t4"]) await stage.job(model, pods(3, model));
    await stage.job("brief", pods(1), { runs: "1h" });
    for (const namespace of names) await stage.job(namespace, pods(3), { namespace });
    const search = vi.spyOn(Matcher.prototype, "now").mockClear();
    await stage.pass("1h");
    return search.mock.calls.length;
  };
  const few = await searchesWith(4);
  expect(few).toBeGreaterThan(0);
  expect(await searchesWith(40)).toBe(few);
});

test("a tenant that has used up the only flavor with room keeps no other out of it", async () => {
  const stage = twoFlavors(
    sharing([tenant("a", { limit: { [T4]: 2 } }), tenant("b", { limit: { [T4]: 4 } })]),
  );
  await stage.job("on-h100", pods(4, "h100"), { limit: "5h" });
  await stage.job("on-t4", pods(2, "t4"), { ...A, limit: "5h" });
  await stage.job("first", pods(4), { limit: "1h" });
  await stage.job("kept-off", pods(1), { ...A, limit: "1h" });
  await stage.job("allowed", pods(1), { ...B, limit: "1h" });
  expect([modelsOf(stage, "kept-off"), modelsOf(stage, "allowed")]).toEqual([[], ["t4"]]);
});

test("a gang that fits only a flavor which its tenant may never have is hopeless for that tenant alone", async () => {
  const stage = twoFlavors(
    sharing([tenant("a", { limit: { [H100]: 1 } }), tenant("b", { limit: { [H100]: 4 } })]),
  );
  stage.cluster.removeNode("n7");
  await stage.job("busy", pods(4), { limit: "1h" });
  await stage.job("barred", pods(4), A);
  await stage.job("waits", pods(4), B);
  expect([stage.group("barred").estimate, stage.group("waits").estimate.at]).toEqual([undefined, ms("1h")]);
});

test("a group comes within its guarantee as soon as its tenant's other work ends", async () => {
  const stage = new Stage(nodes(3, { gpu: 1 }), sharing([tenant("a", { guaranteed: { [GPU]: 2 } })]));
  await stage.job("own", pods(1), { ...A, runs: "1h" });
  await stage.job("borrower", pods(2), B);
  await stage.job("next", pods(2), A);
  await stage.pass("2h");
  expect([stage.startOf("next"), stage.jobsThat("evicted")]).toEqual([ms("1h"), ["borrower"]]);
});

test("victims are sought only on the flavor that is guaranteed", async () => {
  const guaranteed = (amounts) => ({ guaranteed: amounts });
  const stage = twoFlavors(
    sharing([tenant("a", guaranteed({ [T4]: 1 })), tenant("b", guaranteed({ [H100]: 1 }))]),
  );
  await stage.job("on-t4", pods(4, "t4"), B);
  await stage.pass("1h");
  await stage.job("cheaper", pods(4, "h100"), B);
  const asked = vi.spyOn(Guarantee.prototype, "protectedAmong");
  await stage.job("rightful", pods(1), A);
  const flavors = asked.mock.calls
    .flat(2)
    .flatMap(({ bookings }) => [...bookings].map(({ node }) => node.flavor));
  expect(flavors).not.toContain("h100");
  expect([asked.mock.calls.length > 0, stage.jobsThat("evicted")]).toEqual([true, ["on-t4"]]);
});

test("work that runs into a new period counts there only from its start", async () => {
  const budget = { per: "day", hours: { [GPU]: 30 } };
  const stage = new Stage(nodes(4, { gpu: 1 }), sharing([tenant("a", { budget })]));
  await stage.job("long", pods(1), { ...A, limit: "28h" });
  await stage.job("next", pods(1), { ...A, limit: "26h" });
  await stage.pass("2d");
  expect(stage.startOf("next")).toBe(ms("1d"));
});
