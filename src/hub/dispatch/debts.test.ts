import { expect, test } from "vitest";
import { SECOND } from "../../core/base/duration.ts";
import { MOST } from "../limits.ts";
import { largeCluster, WORST_CASES } from "../selection/worst-cases.fixture.ts";
import { Debts } from "./debts.ts";
import { GPU, gang, TestHub } from "./test-hub.fixture.ts";

const EARLIEST = [{ algorithm: "earliest" }];

test.each([
  "20,000 nodes with 20,000 taints",
  "32 roles on 20,000 nodes",
  "10,000 pods in slices on 5,000 racks",
])("with %s, the fit is left to the cluster and the start is unknown", (name) => {
  const { berth, shapes } = WORST_CASES[name]!();
  const hub = new TestHub({ a: { berth } });
  expect(hub.verdicts(hub.submit({ shapes, selection: EARLIEST }))).toEqual({
    a: expect.stringMatching(/^error: .*too many steps/),
  });
  expect(hub.submit({ shapes })).toMatchObject({ cluster: "a" });
});

test("a plan with too many bookings on one node is not read, but its nodes are", () => {
  const { berth, shapes } = WORST_CASES["20,000 bookings on one node"]!();
  const hub = new TestHub({ a: { berth } });
  expect(hub.verdicts(hub.submit({ shapes, selection: EARLIEST })).a).toMatch(/no plan/);
  expect(hub.verdicts(hub.submit({ shapes: [gang(1)] })).a).toMatch(/^unfit/);
});

test("a line that is too long to play out still counts", () => {
  const { berth, shapes } = WORST_CASES["a line of 256 jobs for 15,000 busy nodes"]!();
  const hub = new TestHub({ a: { berth } });
  // 76,800 pods of an hour each, one to a node.
  expect(hub.decision(hub.submit({ shapes })).verdicts[0]!.value).toBeGreaterThan(4 * 3600);
});

test("a large cluster and a large gang are still judged in full", () => {
  const { berth, shapes } = largeCluster();
  const hub = new TestHub({ a: { berth } });
  expect(hub.verdicts(hub.submit({ shapes }))).toEqual({ a: "won: 1994" });
});

test("the waiting jobs of a submitter that is over its share are tried again only once it has paid", () => {
  const state = (count: number) => ({ berth: { nodes: [{ count, capacity: { [GPU]: 8 } }] } });
  const hub = new TestHub({ a: state(1) });
  const job = hub.submit({ shapes: [gang(2)] });
  hub.dispatcher.submitterDebts.charge(null, MOST.stepsInBurst + MOST.stepsPerSecond, 0);
  hub.report("a", state(2));
  expect(hub.latest(job).state).toBe("waiting");
  hub.pass(SECOND);
  hub.report("a", state(2));
  expect(hub.latest(job).state).toBe("assigned");
});

test("ordinary requests are free however many they are, and one caller's debt is not another's", () => {
  const debts = new Debts<string>("your jobs");
  for (let i = 0; i < MOST.requests; i++) debts.charge("ordinary", MOST.freeSteps, 0);
  debts.charge("heavy", MOST.freeSteps + MOST.stepsInBurst + 3 * MOST.stepsPerSecond, 0);
  expect(debts.isOver("ordinary", 0)).toBe(false);
  expect(() => debts.refuseIfOver("heavy", 0)).toThrow(/try again in 3s/);
  expect(debts.isOver("heavy", 3 * SECOND)).toBe(false);
});
