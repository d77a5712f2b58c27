import { expect, test } from "vitest";
import { MINUTE } from "../../core/base/duration.ts";
import { waitFor } from "../../core/model/reasons.ts";
import { gpus, nodes, Stage, times } from "../../engine/tests/stage.fixture.ts";
import { conditionFor } from "./condition.ts";
import { Sentences } from "./sentences.ts";

const HOUR = 60 * MINUTE;
const room = (fits) => waitFor("Resources", `Waiting for room: there is room for ${fits} now.`);
const RESERVED = waitFor("Reserved", "Waiting for room: what is free now is reserved.");
const forecast = (at) => ({ at, reserved: false, assumed: false });
const promise = (at) => ({ at, reserved: true, assumed: false });

/** Gives what one group in a line of that length is told, at a time. */
function groupInLineOf(length) {
  const sentences = new Sentences(false);
  for (let id = 1; id < length; id++) sentences.for(id, { wait: room(0) }, undefined, 0);
  return (wait, estimate?, now = 0, told?) => sentences.for(0, { wait, estimate }, told, now).message;
}

test.for([
  ["a count of the free room", [room(0)], [room(3)], false],
  ["the free room becoming reserved", [room(0)], [RESERVED], false],
  ["a forecast that moves a little", [room(0), forecast(5 * HOUR)], [room(0), forecast(5.5 * HOUR)], false],
  ["a forecast that is not made again", [room(0), forecast(HOUR)], [room(0)], false],
  ["a promise that comes a little sooner", [room(0), promise(HOUR)], [room(0), promise(0.9 * HOUR)], false],
  ["a first estimate", [room(0)], [room(0), forecast(HOUR)], true],
  ["a forecast that moves much", [room(0), forecast(5 * HOUR)], [room(0), forecast(2 * HOUR)], true],
  ["a forecast that has passed", [room(0), forecast(HOUR)], [room(0), undefined, 2 * HOUR], true],
  ["a forecast that becomes a promise", [room(0), forecast(HOUR)], [room(0), promise(HOUR)], true],
  ["a promise that is put off at all", [room(0), promise(HOUR)], [room(0), promise(HOUR + 1000)], true],
  ["a promise that is lost", [room(0), promise(HOUR)], [room(0)], true],
  ["a gang that can no longer fit", [room(0)], [waitFor("NeverFits", "Can never fit.")], true],
])("in a long line, is %s news?", ([, before, after, isNews]) => {
  const tell = groupInLineOf(50);
  const was = tell(...before);
  expect(tell(...after)).toBe(isNews ? conditionFor({ wait: after[0], estimate: after[1] }).message : was);
});

test("a count is put right once it has been wrong for ten minutes on end, and at once in a short line", () => {
  const tell = groupInLineOf(50);
  const told = [0, 3, 0, 3, 3, 3].map((fits, i) => tell(room(fits), undefined, i * 6 * MINUTE));
  expect(told).toEqual([0, 0, 0, 0, 0, 3].map((fits) => room(fits).message));

  const tellFew = groupInLineOf(3);
  expect([tellFew(room(100)), tellFew(room(101))]).toEqual([room(100).message, room(101).message]);
});

test("a group with a reservation is told of a count that has stood for a second", () => {
  const tell = groupInLineOf(50);
  const told = [0, 1, 4, 4].map((fits, i) => tell(room(fits), promise(HOUR), i * 500));
  expect(told.map((message) => /room for (\d)/.exec(message)[1])).toEqual(["0", "0", "0", "4"]);
});

test("a new leader keeps to what the last one wrote, if that is much the same", () => {
  const told = conditionFor({ wait: room(100) });
  expect(groupInLineOf(50)(room(101), undefined, 0, told)).toBe(told.message);
  expect(groupInLineOf(50)(room(0), undefined, 0, told)).toBe(room(0).message);
});

test("behind 3,400 waiting pods, a job's end is news to at most 54 of them on average", async () => {
  const stage = new Stage(nodes(100, { gpu: 8 }), { forecastDepth: 50 });
  const [sizes, limits] = [
    [16, 32, 8, 16, 4, 24],
    [60, 240, 30, 120, 480, 90, 45],
  ];
  const ends = 6;
  for (let i = 0; i < 252; i++) {
    const runs = i < ends ? `${i + 1}m` : undefined;
    stage.plan(`job-${100 + i}`, times(sizes[i % 6], gpus(1)), { limit: `${limits[i % 7]}m`, runs }).start();
  }
  const sentences = new Sentences(false);
  const told = { kept: new Map(), exact: new Map() };
  const writes = { kept: 0, exact: 0 };
  const look = () => {
    for (const { id } of stage.scheduler.groups()) {
      for (const waiting of stage.scheduler.waiting(id)) {
        const kept = sentences.for(id, waiting, undefined, stage.clock.now());
        for (const [way, { message }] of Object.entries({ kept, exact: conditionFor(waiting) })) {
          if ((told[way].get(waiting.pod.uid) ?? message) !== message) writes[way]++;
          told[way].set(waiting.pod.uid, message);
        }
      }
    }
  };
  await stage.pass("30s");
  look();
  expect(told.kept.size).toBeGreaterThanOrEqual(3400);
  for (let i = 0; i < ends; i++) {
    for (const pause of ["58s", "2s"]) {
      await stage.pass(pause);
      look();
    }
  }

  expect(stage.ended).toHaveLength(ends);
  expect(writes.exact / ends).toBeGreaterThan(54);
  expect(writes.kept / ends).toBeGreaterThan(0);
  expect(writes.kept / ends).toBeLessThanOrEqual(54);
});
