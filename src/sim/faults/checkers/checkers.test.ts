import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../core/base/duration.ts";
import { nodeOf } from "../../job.ts";
import { arrival, expectCaught, misreport, play, rewrite, SETTINGS } from "./checkers.fixture.ts";
import { checkTwins } from "./twins.ts";

// Each checker is silent on a small scene, and complains once Berth is misled so that it does the wrong thing.

const PAIR = [arrival("pair", 2)];
const URGENT = arrival("urgent", 2, { at: MINUTE, priority: 1 });
const THREE = ["x", "y", "z"].map((name) => arrival(name, 1));
const LICENSED = [arrival("licensed", 1, { pools: { once: { spot: 1 }, each: {}, require: {} } })];
const TENANT = { name: "a", namespaces: ["a"], weight: 1, guaranteed: {}, limit: { cpu: 1000 } };
/** One small job is always running, unless room is kept for the wide one. */
const STREAM = [
  ...Array.from({ length: 12 }, (_, i) =>
    arrival(`small${i}`, 1, { at: i * 10 * MINUTE, limitMs: 21 * MINUTE }),
  ),
  arrival("wide", 2, { at: MINUTE }),
];
const hideNode = misreport((event) => (event.name === "n1" ? undefined : event));

const HYBRID = arrival("hybrid", 2, { shared: {}, at: 1 });

/** Berth is told of no task, and gives no order, for the first minute. */
function hideTasks({ world: { scheduler, clock } }) {
  const report = scheduler.report.bind(scheduler);
  scheduler.report = async (uid, seen) =>
    clock.now() < MINUTE
      ? { ...(await report(uid, { ...seen, tasks: [] })), cancel: false }
      : report(uid, seen);
}

function bookMaintenance(played) {
  const window = { selector: [], from: HOUR, until: 2 * HOUR };
  played.after(1, () => void played.world.scheduler.steering.bookMaintenance("m", window, "operator"));
  played.after(window.until, () => {});
  played.audit.starvation.expectMaintenance(window);
}

test.for([
  {
    checker: "node-capacity",
    fault: "a node that is given more than it has",
    arrivals: THREE,
    sabotage: misreport((event) =>
      event.node ? { ...event, node: nodeOf(event.name, { cpu: 2000 }) } : event,
    ),
    complaint: /n\d is overbooked/,
  },
  {
    checker: "pool-capacity",
    fault: "a pod that is bound without its lease",
    arrivals: LICENSED,
    sabotage: ({ world }) => Object.assign(world.outside, { lease: async () => ({ attributes: {} }) }),
    complaint: /need 1 of berth.dev\/spot, and have 0/,
  },
  {
    checker: "tenant-limit",
    fault: "a tenant that is let past its limit",
    arrivals: THREE,
    settings: { sharing: { tenants: [TENANT], fair: false, halfLifeMs: DAY } },
    sabotage: ({ world }) => world.scheduler.configure(SETTINGS),
    complaint: /has 2000 of cpu, past its limit of 1000/,
  },
  {
    checker: "room-is-kept",
    fault: "a late pod whose room has gone to another",
    arrivals: [
      arrival("mpi", 2, { late: { first: 1, after: "ready", lagMs: MINUTE }, at: 1 }),
      arrival("other", 1, { at: 2 }),
    ],
    sabotage: rewrite({ placeholder: () => undefined }),
    complaint: /mpi-1 has waited since 60001 ms/,
  },
  {
    checker: "whole-gangs",
    fault: "a gang that is left partly bound",
    arrivals: [arrival("first", 1), arrival("pair", 2, { size: 2 })],
    sabotage: rewrite({ pods: () => 1 }, /pair/),
    complaint: /pair has had 1 of 2 pods/,
  },
  {
    checker: "paid-once",
    fault: "a producer that is not told of the last one's task",
    arrivals: [HYBRID, arrival("urgent", 2, { at: 1000, priority: 1, runMs: 1000 })],
    sabotage: hideTasks,
    complaint: /hybrid-0 submits again/,
  },
  {
    checker: "no-task-forgotten",
    fault: "a task that outlives its gang unnoticed",
    arrivals: [HYBRID],
    arrange: (played) => played.after(1000, () => played.users.delete(played.audit.evidence.witness.runs[0])),
    sabotage: hideTasks,
    complaint: /hybrid has ended, and its task \S+ waits/,
  },
  {
    checker: "whole-slices",
    fault: "a slice that is split between nodes",
    arrivals: [arrival("pair", 2, { slices: [{ key: "kubernetes.io/hostname", size: 2 }] })],
    sabotage: rewrite({ rank: () => undefined }),
    complaint: /pair-1 is bound in n1, and pair-0 runs in n0/,
  },
  {
    checker: "nothing-stranded",
    fault: "a job that never starts",
    arrivals: PAIR,
    sabotage: hideNode,
    complaint: /pair could run, but waits/,
  },
  {
    checker: "nothing-left",
    fault: "a lease that is never given back",
    arrivals: LICENSED,
    sabotage: ({ world }) => Object.assign(world.outside, { release: async () => undefined }),
    complaint: /leases are left over/,
  },
  {
    checker: "nothing-left",
    fault: "room that is never given out",
    arrivals: THREE,
    sabotage: hideNode,
    complaint: /some room has leaked/,
  },
  {
    checker: "own-group",
    fault: "two runs that are merged",
    arrivals: THREE.slice(0, 2),
    sabotage: rewrite({ group: () => "one" }),
    complaint: /has two runs, a\/x and a\/y/,
  },
  {
    checker: "true-outcome",
    fault: "a success that is recorded as a failure",
    arrivals: PAIR,
    sabotage: rewrite({
      phase: (phase) => (phase === "live" ? phase : "failed"),
      outcome: (outcome) => outcome && "Failed",
    }),
    complaint: /is Failed, but its Jobs have Succeeded/,
  },
  {
    checker: "true-outcome",
    fault: "a time limit that comes early",
    arrivals: [arrival("pair", 2, { limitMs: HOUR })],
    sabotage: rewrite({ timeLimitMs: () => MINUTE }),
    complaint: /is TimeLimit, but it ran for 60000 ms of 3600000/,
  },
  {
    checker: "true-outcome",
    fault: "a task that gets a part of its time limit",
    arrivals: [arrival("sweep", 2, { completions: 4, limitMs: 30 * MINUTE })],
    sabotage: rewrite({ timeLimitMs: () => 10 * MINUTE }),
    complaint: /the task sweep-0 is deleted after 600000 ms of 1800000/,
  },
  {
    checker: "true-hours",
    fault: "one second too many on the bill",
    arrivals: [arrival("one", 1, { at: MINUTE })],
    sabotage: rewrite({ boundAt: (at) => at && at - 1000 }),
    complaint: /billed 1201000 cpu-seconds, and held 1200000/,
  },
  {
    checker: "true-never",
    fault: "a gang that is told that it can never fit, and can",
    arrivals: [arrival("pair", 2)],
    sabotage: misreport((event) => (event.type === "node" && event.name === "n1" ? undefined : event)),
    complaint: /pair is told NeverFits/,
  },
  {
    checker: "no-starvation",
    fault: "a wide gang that small jobs keep passing",
    arrivals: STREAM,
    sabotage: rewrite({ priority: () => -1 }, /wide/),
    complaint: /wide has been first in line/,
  },
  {
    checker: "no-lost-job",
    fault: "a Job that fails for pods that Berth has evicted",
    arrivals: [arrival("victim", 2, { backoffLimit: 1, kueue: true }), URGENT],
    sabotage: ({ world: { cluster } }) => {
      cluster.evict = async ({ uid }) => cluster.stop(uid, "evicted") ?? { result: "done" };
    },
    complaint: /victim has failed with 0 failures of its own/,
  },
  {
    checker: "no-lost-job",
    fault: "a suspension that is never lifted",
    arrivals: [arrival("victim", 2), URGENT],
    sabotage: rewrite({ resumable: () => false }),
    complaint: /has left victim suspended/,
  },
  {
    checker: "ended-for-good",
    fault: "a Job that goes on after its time limit",
    arrivals: [arrival("overrun", 2, { limitMs: MINUTE, backoffLimit: 2, backsOff: true })],
    sabotage: ({ world: { cluster } }) => {
      cluster.end = async () => ({ result: "refused", cause: "forbidden" });
    },
    complaint: /overrun outlives its group's TimeLimit/,
  },
  {
    checker: "dead-nodes-cleared",
    fault: "a pod that is left on a dead node",
    arrivals: [arrival("unlucky", 1, { backoffLimit: 0, failurePolicy: true })],
    arrange: (played) => {
      const { cluster } = played.world;
      played.after(MINUTE, () => {
        const [{ pod }] = cluster.pods.values();
        const node = cluster.nodes.get(pod.node);
        cluster.deadNodes.add(node.name);
        cluster.setNode({ ...node, down: true });
        cluster.stop(pod.uid, "evicted");
        played.after(HOUR, () => cluster.setNode(node));
      });
    },
    sabotage: ({ world: { cluster } }) => {
      cluster.forceDelete = async () => ({ result: "done" });
    },
    complaint: /unlucky-0 is stuck on n\d/,
  },
  {
    checker: "blind-time-is-free",
    fault: "a gang that is undone for the time that Berth was down",
    arrivals: PAIR,
    arrange: (played) => {
      const { cluster } = played.world;
      played.after(MINUTE, () => {
        cluster.setNode({ ...cluster.nodes.get("n0"), cordoned: true });
        cluster.stop([...cluster.pods.values()].find(({ pod }) => pod.node === "n0").pod.uid, "deleted");
      });
      played.after(MINUTE + 1000, () => played.crash(2 * MINUTE));
    },
    sabotage: (played) =>
      played.after(3 * MINUTE, () => {
        played.world.store.watchedUntil = Infinity;
      }),
    complaint: /was watched for only 1000 ms: It has lacked a member/,
  },
  {
    checker: "no-idle-room",
    fault: "a job that waits beside an idle node",
    arrivals: THREE,
    sabotage: hideNode,
    complaint: /could start and delay no promise/,
  },
  {
    checker: "no-idling-for-far-promise",
    fault: "a job with no limit that waits for a maintenance two days off",
    arrivals: [arrival("unlimited", 1, { at: MINUTE })],
    arrange: bookMaintenance,
    sabotage: ({ world: { scheduler } }) => {
      const { plan } = scheduler.capacity;
      const postpone = (some) => ({ ...some, start: some.start + 2 * DAY, end: some.end + 2 * DAY });
      scheduler.capacity.plan = async () =>
        (await plan()).map(({ spec, bookings }) => ({ spec, bookings: bookings.map(postpone) }));
    },
    complaint: /could start but for a promise that is over a day off/,
  },
])("$checker catches $fault", (trial) => expectCaught(trial));

test("restart-changes-nothing catches a restart that forgets the order of the line", async () => {
  const arrivals = [arrival("first", 2), arrival("x", 2, { at: 1 }), arrival("y", 2, { at: 2 })];
  const restartsAt = [MINUTE, 2 * MINUTE, 3 * MINUTE];
  const steady = await play(arrivals, {});
  const compare = async (prepare?) => {
    const complaints = [];
    const { decisions } = await play(arrivals, { restartsAt, prepare });
    checkTwins(steady.decisions, decisions, restartsAt, (_, complaint) => complaints.push(complaint));
    return complaints;
  };
  const swapPlaces = (played) =>
    played.after(MINUTE, () => {
      const { groups } = played.world.store;
      for (const [id, group] of groups) groups.set(id, { ...group, sequence: 10 - group.sequence });
    });
  expect(await compare()).toEqual([]);
  expect(await compare(swapPlaces)).toEqual([expect.stringMatching(/y-0 .* is bound .* without it, x-0/)]);
});

test("the checkers take only types from outside their folder", () => {
  const sources = readdirSync(new URL(".", import.meta.url)).filter(
    (name) => !/\.(test|fixture)\.ts$/.test(name),
  );
  for (const name of sources) {
    const text = readFileSync(new URL(name, import.meta.url), "utf8");
    expect(text, name).not.toMatch(/^import (?!type )[^;]* from "\.\.\//m);
  }
});
