import { expect, onTestFinished, test, vi } from "vitest";
import { Group } from "../group/group.ts";
import { DEFAULT_SETTINGS } from "../ports/settings.ts";
import { Scheduler } from "../scheduler.ts";
import { gpus, nodes, Stage, shape, times } from "./stage.fixture.ts";

/** Faults are collected, and not thrown as the stage would. */
async function tolerantStage() {
  const stage = new Stage(nodes(2, { gpu: 1 }));
  stage.crash();
  const { cluster, store, outside, clock } = stage;
  const [onFault, onFailure, running] = [vi.fn(), vi.fn(), new AbortController()];
  onTestFinished(() => running.abort());
  stage.scheduler = new Scheduler(DEFAULT_SETTINGS);
  void stage.scheduler.run({ cluster, store, outside, clock, onFault, onFailure }, running.signal);
  await stage.pass();
  return { stage, onFault, onFailure };
}

test("a call that throws fails alone", async () => {
  const { stage, onFault, onFailure } = await tolerantStage();
  const { term, capacity } = stage.scheduler;
  const calls = Promise.allSettled([
    capacity.query({ namespace: "default", shapes: [{ pools: {} }] }),
    capacity.usage(),
  ]);
  await stage.job("job", [gpus(1)]);
  expect(await calls).toMatchObject([
    { status: "rejected", reason: expect.any(TypeError) },
    { status: "fulfilled" },
  ]);
  expect([onFault.mock.calls.length, onFailure.mock.calls.length, term.aborted]).toEqual([1, 0, false]);
  expect(stage.where("job")).toHaveLength(1);
});

test("a group that cannot be handled waits and says so, while the others run", async () => {
  const { stage, onFailure } = await tolerantStage();
  await stage.pod("broken", gpus(1), { marks: { topology: null } });
  await stage.job("job", [gpus(1)]);
  expect(stage.group("broken").wait.message).toMatch(/^Berth failed to handle it, and will try again: /);
  expect([stage.where("job").length, onFailure.mock.calls.length]).toEqual([1, 0]);

  stage.cluster.update("broken", { marks: { topology: {} } });
  await stage.pass();
  expect(stage.where("broken")).toHaveLength(1);
});

/** Has one of a group's methods throw, until the returned function is called. */
function breakGroup(name, method, when = (..._args) => true) {
  const real = Group.prototype[method];
  const spy = vi.spyOn(Group.prototype, method).mockImplementation(function (...args) {
    if (this.name === name && when(...args)) throw new Error("broken");
    return real.apply(this, args);
  });
  onTestFinished(() => spy.mockRestore());
  return () => spy.mockRestore();
}

test.each([undefined, "kept"])(
  "a group that fails as it starts, in hold %s, leaves its room to others",
  async (hold) => {
    const { stage, onFailure } = await tolerantStage();
    const pair = times(2, gpus(1));
    if (hold) await stage.hold(hold, [shape("pair", pair)]);
    const mend = breakGroup("broken", "transition", ({ name }) => name === "starting");
    await stage.job("broken", pair, { hold });
    expect(stage.group("broken").wait.message).toMatch(/^Berth failed to handle it/);
    await stage.job("other", pair, { runs: "1m" });
    expect(stage.where("other")).toHaveLength(2);

    mend();
    await stage.pass("2m");
    expect([stage.where("broken").length, onFailure.mock.calls.length]).toEqual([2, 0]);
  },
);

test("a victim that cannot be requeued holds up only its preemptor", async () => {
  const { stage, onFault, onFailure } = await tolerantStage();
  await stage.job("victim", times(2, gpus(1)));
  const mend = breakGroup("victim", "transition", ({ name }) => name === "provisional");
  await stage.job("urgent", [gpus(1)], { priority: 1 });
  expect(onFault).toHaveBeenCalled();
  mend();
  await stage.pass("2m");
  expect([stage.where("urgent").length, onFailure.mock.calls.length]).toEqual([1, 0]);
});

test("a workload and its pods that cannot be taken in stop nothing else", async () => {
  const { stage, onFault, onFailure } = await tolerantStage();
  breakGroup("broken", "update");
  await stage.job("broken", [gpus(1)]);
  await stage.job("job", [gpus(1)]);
  expect(onFault).toHaveBeenCalled();
  expect([stage.where("job").length, onFailure.mock.calls.length]).toEqual([1, 0]);
});
