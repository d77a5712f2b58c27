import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SECOND } from "../../src/core/base/duration.ts";
import { makePod } from "./pod.ts";

test("the newest session that is open is reported", async () => {
  const pod = await makePod();
  pod.folder.write("sessions", "first 0\nsecond 0\nthird 0\nthird closed\nfour");
  await pod.start();
  expect(pod.last.session).toBe("second");
  pod.folder.write("sessions", "first 0\nfirst closed\n");
  expect((await pod.reported(Boolean, SECOND)).session).toBeUndefined();
});

test("a close waits, under a heartbeat, for a reply that the consumers have ended", async () => {
  const pod = await makePod();
  const heartbeat = () => readFileSync(join(pod.folder.path, "heartbeat"), "utf8");
  await pod.start();
  const request = pod.folder.write("closing/1", "");
  await pod.clock.pass(SECOND);
  const first = heartbeat();
  await pod.clock.pass(10 * SECOND);
  expect([existsSync(request), heartbeat() === first]).toEqual([true, false]);
  pod.berth.consumersEnded = true;
  await pod.clock.pass(6 * SECOND);
  expect(existsSync(request)).toBe(false);
});

test("the hook learns that the tasks are to outlast the pod, and no close is allowed", async () => {
  const pod = await makePod();
  await pod.start();
  const request = pod.folder.write("closing/1", "");
  pod.berth.keep = true;
  await pod.terminate();
  expect([existsSync(request), existsSync(join(pod.folder.path, "kept"))]).toEqual([true, true]);
});

test("what Berth says before it has heard of a signal closes nothing", async () => {
  const pod = await makePod();
  Object.defineProperty(pod.berth, "consumersEnded", { get: () => !pod.last.signalled });
  await pod.start();
  pod.record(pod.braket.submit().quantumTaskArn);
  pod.folder.write("signal", "");
  const request = pod.folder.write("closing/1", "");
  await pod.clock.pass(10 * SECOND);
  expect([pod.last.signalled, existsSync(request)]).toEqual([true, true]);
});

test("a close that has no consumers to wait for is allowed at once, and the hook learns of the end", async () => {
  const pod = await makePod();
  pod.berth.consumersEnded = true;
  await pod.start();
  const request = pod.folder.write("closing/1", "");
  await pod.clock.pass(SECOND);
  expect(existsSync(request)).toBe(false);
  pod.berth.done = true;
  await pod.clock.pass(6 * SECOND);
  expect(existsSync(join(pod.folder.path, "done"))).toBe(true);
});
