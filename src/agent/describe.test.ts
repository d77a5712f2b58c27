import { expect, test } from "vitest";
import { HOUR, MINUTE } from "../core/base/duration.ts";
import { GPU, gang, TestHub } from "../hub/dispatch/test-hub.fixture.ts";
import { MOST } from "../hub/limits.ts";
import { nodeOf } from "../sim/job.ts";
import { type BookedNode, describeCluster } from "./describe.ts";

const AT = 10 * HOUR;
const CAPACITY = { cpu: 63_500, memory: 2 ** 39, [GPU]: 8 };

function waitFor(
  nodes: readonly BookedNode[],
  pods: number,
  queued: Parameters<typeof describeCluster>[0]["queued"] = [],
) {
  const berth = describeCluster({ at: AT, nodes, queued });
  const hub = new TestHub({ a: JSON.parse(JSON.stringify({ berth })) });
  return {
    berth,
    verdict: hub.verdicts(hub.submit({ shapes: [gang(pods)], selection: [{ algorithm: "earliest" }] })).a,
  };
}

test("the hub reads back the plan, the line and the nodes that can be used", () => {
  const nodes = [
    {
      spec: nodeOf("busy", CAPACITY),
      bookings: [{ requests: { cpu: 500, [GPU]: 2 }, start: 0, end: AT + 10 * MINUTE }],
    },
    { spec: nodeOf("idle", CAPACITY), bookings: [] },
    { spec: { ...nodeOf("cordoned", CAPACITY), cordoned: true }, bookings: [] },
  ];
  const group = {
    size: 2,
    requests: { [GPU]: 16, pods: 2 },
    timeLimitMs: 5 * MINUTE,
    reason: "InLine",
    reserved: false,
  };
  const { berth, verdict } = waitFor(nodes, 2, [
    group,
    { ...group, reason: "Suspended" },
    { ...group, reserved: true },
  ]);
  expect(berth.capacity).toMatchObject({ cpu: { total: 127, free: 126.5 }, [GPU]: { total: 16, free: 14 } });
  expect(verdict).toBe("won: 900");
  expect(waitFor(nodes, 3).verdict).toMatch(/^unfit/);
});

test("the hub keeps a gang to one flavor, as the cluster will", () => {
  const running = [{ requests: { [GPU]: 8 }, start: 0, end: AT + 10 * MINUTE }];
  const nodes = ["h100", "h100", "t4"].map((flavor, i) => ({
    spec: nodeOf(`node-${i}`, CAPACITY),
    flavor,
    bookings: i === 0 ? running : [],
  }));
  expect([1, 2].map((pods) => waitFor(nodes, pods).verdict)).toEqual(["won: 0", "won: 600"]);
  expect(waitFor(nodes, 3).verdict).toMatch(/^unfit.*flavor/);
});

test("shares of a device add up", () => {
  const share = { requests: { [GPU]: 0.25 }, start: 0, end: AT + MINUTE };
  const nodes = ["a", "b"].map((name) => ({
    spec: nodeOf(name, { [GPU]: 8 }),
    bookings: [share, share, share],
  }));
  const { capacity } = describeCluster({ at: AT, nodes, queued: [] });
  expect(capacity[GPU]).toEqual({ total: 16, free: 14.5 });
  const hub = new TestHub({ a: { berth: describeCluster({ at: AT, nodes, queued: [] }) } });
  const wait = (shape) =>
    hub.verdicts(hub.submit({ shapes: [shape], selection: [{ algorithm: "earliest" }] })).a;
  expect(wait(gang(1, 8))).toBe("won: 60");
});

test("the scheduler's own parts of each resource are passed on, in cores", () => {
  const cpu = { total: 8000, used: 1500, held: 2000, reserved: 3000, unavailable: 1000, free: 500 };
  expect(describeCluster({ at: AT, nodes: [], queued: [], usage: { cpu } }).capacity).toEqual({
    cpu: { total: 8, used: 1.5, held: 2, reserved: 3, unavailable: 1, free: 0.5 },
  });
});

test("5,000 full nodes fit in a state, with a coarser plan", () => {
  const nodes = Array.from({ length: 5000 }, (_, n) => ({
    spec: nodeOf(`node-${n}`, CAPACITY, { rack: `${n >> 5}` }),
    bookings: Array.from({ length: 8 }, (_, i) => ({
      requests: { cpu: 4000, memory: 2 ** 35, [GPU]: 1, pods: 1 },
      start: 0,
      end: AT + (i + 1) * MINUTE,
    })),
  }));
  const { berth, verdict } = waitFor(nodes, 4);
  expect(JSON.stringify(berth).length).toBeLessThan(MOST.stateBytes);
  expect(berth.omittedLabels).toEqual(["kubernetes.io/hostname"]);
  expect(verdict).toBe("won: 900");
}, 30_000);
