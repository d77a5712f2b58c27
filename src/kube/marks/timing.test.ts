import { describe, expect, test } from "vitest";
import { job, pod } from "../../../test/support/manifests.ts";
import { HOUR, MINUTE } from "../../core/base/duration.ts";
import { asOwner, ownedBy, translated } from "../objects.fixture.ts";

const LIMIT = "berth.dev/time-limit";
const read = (annotations: Record<string, string>) => translated(pod("pod", { annotations }));

describe("berth.dev/after", () => {
  test("names runs, and what each must have done", () => {
    const { marks } = read({ "berth.dev/after": "prep, any:sweep,failed: train,started:x,ok:y" });
    expect(marks.after.map(({ on, name }) => `${on} ${name}`)).toEqual([
      "ok prep",
      "any sweep",
      "failed train",
      "started x",
      "ok y",
    ]);
  });

  test("is never cut short", () => {
    const names = Array.from({ length: 101 }, (_, i) => `a-rather-long-name-${i}`);
    expect(read({ "berth.dev/after": names.slice(0, 100).join() }).marks.after.at(-1).name).toBe(names[99]);
    expect(read({ "berth.dev/after": names.join() }).gate.message).toContain("up to 100 names");
  });
});

test.for(["2027-01-15T09:30:00Z", "2027-01-15T10:30:00+01:00", "2027-01-15 09:30:00.000z"])(
  "berth.dev/not-before can be written %s",
  (text) => expect(read({ "berth.dev/not-before": text }).marks.notBefore).toBe(Date.UTC(2027, 0, 15, 9, 30)),
);

test.for([
  ["berth.dev/afterr", "berth.dev/after"],
  ["berth.dev/notbefore", "berth.dev/not-before"],
  ["berth.dev/min_time", "berth.dev/min-time"],
  ["berth.io/notice", "berth.dev/notice"],
])("%s is a slip for %s", ([written, meant]) => {
  expect(read({ [written]: "1h" }).gate.message).toContain(`Did you mean ${meant}?`);
});

test.for([
  ["30s", undefined],
  ["5m", "berth.dev/notice is 5m, but terminationGracePeriodSeconds cuts it to 30s."],
])("a notice of %s gives the warning %s", ([notice, warning]) => {
  expect(read({ "berth.dev/notice": notice }).warning).toBe(warning);
});

test.for([
  ["the Job's goes before its template's", "1h", "1h", 2 * HOUR],
  ["a pod's that has been edited goes before the Job's", "1h", "3h", 3 * HOUR],
  ["so does one that was added to the pod", undefined, "3h", 3 * HOUR],
  ["the Job's holds alone", undefined, undefined, 2 * HOUR],
])("of time limits, %s", ([, ofTemplate, ofPod, expected]) => {
  const owner = {
    ...job("g", 2, { limit: ofTemplate }),
    metadata: { name: "g", annotations: { [LIMIT]: "2h" } },
  };
  expect(translated(ownedBy(owner, pod("pod", { limit: ofPod })), asOwner(owner)).timeLimitMs).toBe(expected);
});

test.for([
  ["what its Job's has left at its binding", undefined, 40 * MINUTE],
  ["its own, if that is sooner", 600, 10 * MINUTE],
])("a pod's deadline is %s", ([, activeDeadlineSeconds, expected]) => {
  const owner = {
    ...job("g", 1, {}, { activeDeadlineSeconds: 3600 }),
    status: { startTime: "2027-01-15T09:00:00Z" },
  };
  const conditions = [{ type: "PodScheduled", status: "True", lastTransitionTime: "2027-01-15T09:20:00Z" }];
  const bound = { ...pod("pod", { spec: { nodeName: "n", activeDeadlineSeconds } }), status: { conditions } };
  expect(translated(ownedBy(owner, bound), asOwner(owner)).activeDeadlineMs).toBe(expected);
});
