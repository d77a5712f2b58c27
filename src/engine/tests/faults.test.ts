import { expect, onTestFinished, test, vi } from "vitest";
import { DEFAULT_SETTINGS } from "../ports/settings.ts";
import { Scheduler } from "../scheduler.ts";
import { gpus, nodes, Stage } from "./stage.fixture.ts";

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
