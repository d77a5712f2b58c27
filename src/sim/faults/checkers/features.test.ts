import { afterEach, test, vi } from "vitest";
import { DAY, HOUR, MINUTE } from "../../../core/base/duration.ts";
import { selectorFor } from "../../../core/model/labels.ts";
import { Planner } from "../../../core/queue/planner.ts";
import { tenant } from "../../../engine/tests/sharing.fixture.ts";
import { FLAVOR } from "./amounts.ts";
import { arrival, expectCaught, rewrite, SETTINGS } from "./checkers.fixture.ts";

// The checkers of pipelines, and of a tree of tenants.

const after = (on, name) => ({ timing: { after: [{ on, name }] } });
const CHAIN = [arrival("first", 1), arrival("second", 1, { at: 1, ...after("ok", "first") })];

/** The tenants `a` and `b`, under a parent with these terms. */
const under = (terms) => ({
  sharing: {
    tenants: [
      tenant("lab", { namespaces: [], ...terms }),
      tenant("a", { parent: "lab" }),
      tenant("b", { parent: "lab" }),
    ],
    fair: false,
    halfLifeMs: DAY,
  },
});
const SIBLINGS = ["a", "b"].map((namespace) => arrival(namespace, 1, { namespace, limitMs: 30 * MINUTE }));
const forgetSettings = ({ world }) => world.scheduler.configure(SETTINGS);
const layout = {
  levels: [],
  scope: [],
  flavors: ["n0", "n1"].map((name) => ({ name, selector: selectorFor({ [FLAVOR]: name }) })),
};

const extendAt = (at, name, ms) => (played) =>
  played.after(at, () => {
    const { scheduler } = played.world;
    played.audit.evidence.witness.runs.find(({ job }) => job.name === name).limit.ask(ms);
    void scheduler.steering.extend(scheduler.groups().find((group) => group.name === name).id, ms, "user");
  });

afterEach(() => vi.restoreAllMocks());

test.for([
  {
    checker: "never-early",
    fault: "a dependant that does not wait",
    arrivals: CHAIN,
    sabotage: rewrite({ on: () => "started" }),
    complaint: /second-0 is bound before ok:first/,
  },
  {
    checker: "never-early",
    fault: "a job that starts before its time",
    arrivals: [arrival("late", 1, { timing: { notBefore: 5 * MINUTE } })],
    sabotage: rewrite({ notBefore: () => MINUTE }),
    complaint: /late-0 is bound before its time/,
  },
  {
    checker: "true-outcome",
    fault: "a dependency that is given up though it was met",
    arrivals: CHAIN,
    sabotage: rewrite({ on: () => "failed" }),
    complaint: /is DependencyFailed, but what it waited for could still happen/,
  },
  {
    checker: "nothing-stranded",
    fault: "a dependant that waits for ever",
    arrivals: CHAIN,
    sabotage: rewrite({ after: () => [{ on: "ok", name: "nobody" }] }),
    complaint: /second waits for runs that are over/,
  },
  {
    checker: "true-outcome",
    fault: "a cancellation that nobody asked for",
    arrivals: [arrival("one", 1)],
    sabotage: (played) =>
      played.after(MINUTE, () => void played.world.scheduler.steering.steer(1, "cancel", "nobody")),
    complaint: /is Cancelled, but nobody has asked/,
  },
  {
    checker: "promises-kept",
    fault: "an extension into a reservation",
    arrivals: [arrival("short", 1, { limitMs: HOUR }), arrival("wide", 2, { at: 1 })],
    arrange: extendAt(MINUTE, "short", HOUR),
    sabotage: () => vi.spyOn(Planner.prototype, "canKeep").mockReturnValue(true),
    complaint: /short is Extended, and the start of wide moves from 3600000 to 7200000 ms/,
  },
  {
    checker: "no-idle-room",
    fault: "a job that would take a shorter limit, and waits",
    arrivals: [
      arrival("busy", 1, { limitMs: HOUR }),
      arrival("wide", 2, { at: 1 }),
      arrival("flexible", 1, { at: 2, limitMs: DAY, timing: { minTimeMs: 30 * MINUTE } }),
    ],
    sabotage: rewrite({ minTimeMs: () => undefined }),
    complaint: /flexible has waited/,
  },
  {
    checker: "tenant-limit",
    fault: "siblings that are let past their parent's limit on a flavor",
    arrivals: SIBLINGS,
    settings: { ...under({ limit: { "cpu@n0": 1000 } }), layout },
    labels: () => ({ [FLAVOR]: "n0" }),
    sabotage: forgetSettings,
    complaint: /lab has 2000 of cpu@n0, past its limit of 1000/,
  },
  {
    checker: "tenant-budget",
    fault: "siblings that are let past their parent's budget",
    arrivals: SIBLINGS,
    settings: under({ budget: { per: "day", hours: { cpu: 600 } } }),
    sabotage: forgetSettings,
    complaint: /lab has used 666.* hours of cpu, past its budget of 600/,
  },
  {
    checker: "one-flavor",
    fault: "a gang on two flavors",
    arrivals: [arrival("pair", 2)],
    settings: { layout },
    labels: (name) => ({ [FLAVOR]: name }),
    sabotage: forgetSettings,
    complaint: /pair-1 is bound on flavor n1, and pair-0 runs on n0/,
  },
  {
    checker: "min-run-time",
    fault: "a group that is preempted too young",
    arrivals: [arrival("young", 2), arrival("urgent", 2, { at: MINUTE, priority: 1 })],
    settings: under({ minRunTimeMs: 10 * MINUTE }),
    sabotage: forgetSettings,
    complaint: /young is preempted after 60000 ms of 600000/,
  },
  {
    checker: "no-evicting-in-turn",
    fault: "two tenants that take each other's room",
    arrivals: ["a", "b"].map((namespace, at) => arrival(namespace, 2, { namespace, at })),
    // Whoever waits gets a higher priority than whoever runs.
    sabotage: (played) => {
      const { cluster } = played.world;
      for (let priority = 1; priority <= 5; priority++)
        played.after(priority * MINUTE, () => {
          for (const { pod } of cluster.pods.values()) if (!pod.node) cluster.update(pod.uid, { priority });
        });
    },
    complaint: /are evicted by turns/,
  },
  {
    checker: "true-hours",
    fault: "a spare that is not billed",
    arrivals: [arrival("one", 1, { spares: 1 })],
    sabotage: (played) =>
      played.after(MINUTE, () => {
        const [spare] = played.world.store.reservations.values();
        played.world.store.reservations.set(spare.id, { ...spare, startAt: MINUTE, slots: [] });
        played.crash(0);
      }),
    complaint: /is billed \d+ cpu-seconds, and held 2400000/,
  },
])("$checker catches $fault", (trial) => expectCaught(trial));
