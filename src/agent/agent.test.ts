import { pino } from "pino";
import { expect, test } from "vitest";
import { Agent } from "./agent.ts";

test("a withdrawal that takes time holds up no other job, and the agent rests between its steps", async () => {
  const stop = new AbortController();
  const done: string[] = [];
  const runOf = (id, state) => ({ id, jobId: id, status: { state }, cancel() {}, release() {} });
  let steps = 0;
  const site = {
    async open() {},
    describe: () => new Promise((_, reject) => stop.signal.addEventListener("abort", reject)),
    allows: () => true,
    held: () => [],
    find: async ({ id }) =>
      id === "old" && {
        ...runOf(id, steps < 3 ? "queued" : "withdrawn"),
        withdraw: async () => void steps++,
      },
    create: async ({ id }) => runOf(id, "queued"),
  };
  const hub = {
    async call(method, path, _schema, { body }) {
      if (method === "GET") return { jobs: [] };
      if (method === "POST")
        return { jobs: steps === 1 ? [{ id: "new" }] : [], cancel: [], withdraw: [{ id: "old" }] };
      done.push(`${path.split("/").at(-1)} ${body.state}`);
      if (body.state === "withdrawn") stop.abort();
      return {};
    },
  };
  const clock = {
    now: () => 0,
    at(time, wake) {
      if (time > 0 && !stop.signal.aborted) done.push("rest");
      const timer = setImmediate(wake);
      return () => clearImmediate(timer);
    },
  };
  const log = pino({ level: "silent" });
  await new Agent({ name: "east", hub, site, clock, log } as never, stop.signal).run();
  expect(done).toEqual(["rest", "new accepted", "new queued", "rest", "old withdrawn"]);
});
