import { expect, test } from "vitest";
import { HOUR } from "../../core/base/duration.ts";
import { waitFor } from "../../core/model/reasons.ts";
import { WorkloadWaits } from "./workload-waits.ts";

const WAITING = {
  id: 1,
  pods: 0,
  wait: waitFor("Resources", "Waiting for room."),
  workloads: { "Job/a": { uid: "a", suspended: true, autostart: true } },
};
const ESTIMATE = { at: 0, reserved: true, assumed: false };

/** What the workloads are told as the group goes through these changes. */
function toldThrough(...changes: object[]): string[] {
  const waits = new WorkloadWaits();
  return changes.flatMap(({ now = 0, ...change }) => {
    waits.see({ ...WAITING, ...change });
    const news = waits.newsOf(1, now);
    news?.told();
    return news?.workloads.map((uid) => `${uid}: ${news.message}`) ?? [];
  });
}

test.for<[string, object[], number]>([
  ["once while only its message changes", [{}, { wait: waitFor("Resources", "Still.") }], 1],
  ["once though it is planned anew", [{}, { wait: undefined }, {}], 1],
  ["of a new reason", [{}, { wait: waitFor("NeverFits", "Too large.") }], 2],
  ["again before its event lapses", [{}, { now: HOUR / 2 }, { now: HOUR - 1 }], 2],
  ["again after it has had pods", [{}, { pods: 2 }, {}], 2],
  ["nothing while it has pods", [{ pods: 1 }], 0],
  ["nothing while its pods are being made", [{ wait: waitFor("WaitingForPods", "0 of 2 pods exist.") }], 0],
  [
    "nothing if someone else has suspended it",
    [{ workloads: { "Job/a": { uid: "a", suspended: true } } }],
    0,
  ],
])("a workload is told %s", ([, changes, events]) => {
  expect(toldThrough(...changes)).toHaveLength(events);
});

test("a workload is told its first estimate, and not each move of it", () => {
  expect(toldThrough({}, { estimate: ESTIMATE }, { estimate: { ...ESTIMATE, at: HOUR } })).toEqual([
    "a: Waiting for room.",
    "a: Waiting for room. Room is reserved for it to start by 1970-01-01T00:00:00Z.",
  ]);
});
