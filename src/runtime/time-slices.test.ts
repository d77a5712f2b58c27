import { expect, test } from "vitest";
import { SlicedQueue } from "./time-slices.ts";

test("long jobs let other work run, keep their order, and outlast one that fails", async () => {
  const done = [];
  function* job(name) {
    for (const step of [1, 2]) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
      if (name === "bad") throw new Error("failed");
      yield void done.push(name + step);
    }
  }
  const queue = new SlicedQueue(({ message }) => done.push(message));
  setImmediate(() => done.push("other"));
  for (const name of ["a", "bad", "b"]) queue.add(job(name));
  await expect.poll(() => done).toEqual(["a1", "other", "a2", "failed", "b1", "b2"]);
});
