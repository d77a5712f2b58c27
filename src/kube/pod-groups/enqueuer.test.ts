import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { connect, serve } from "../client/loopback.fixture.ts";
import { BUILT_IN_KINDS } from "../kinds/table.ts";
import { ownedBy, stored } from "../objects.fixture.ts";
import { Enqueuer } from "./enqueuer.ts";

const OWNER = stored({
  apiVersion: "batch.volcano.sh/v1alpha1",
  kind: "Job",
  metadata: { name: "train" },
  spec: { schedulerName: "berth", tasks: [{ name: "worker", template: { spec: { containers: [] } } }] },
});

/** Answers the requests about one pending PodGroup in turn, and returns their methods. */
async function requestsAnsweredWith(schedulerName: string, statuses: readonly number[]): Promise<string> {
  const methods: string[] = [];
  const items = [stored(ownedBy(OWNER, { metadata: { name: "group" } }))];
  const api = await serve({
    handle({ request, query, reply }) {
      if (query.watch) return;
      if (query.limit) return reply(200, { metadata: { resourceVersion: "1" }, items });
      reply(statuses[methods.length] ?? 200, OWNER);
      methods.push(request.method);
    },
  });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const log = pino({ level: "silent" });
  void new Enqueuer(connect({ server: api.url }), BUILT_IN_KINDS, [schedulerName], log).run(stop.signal);
  await expect.poll(() => methods.length, { timeout: 20_000 }).toBeGreaterThanOrEqual(statuses.length);
  return methods.slice(0, statuses.length).join(" ");
}

test.for([
  ["an owner that is not found is looked for again", "berth", [404, 200, 200], "GET GET PATCH"],
  ["a refused write is tried again", "berth", [200, 403, 200, 200], "GET PATCH GET PATCH"],
  ["an owner that may not be read is not taken for Berth's", "berth", [403, 403], "GET GET"],
  ["an owner that may not be read is taken for Volcano's", "volcano", [403, 200], "GET PATCH"],
  ["a failure to read the owner says nothing of it", "volcano", [500, 200, 200], "GET GET GET"],
] as const)("%s", async ([, schedulerName, statuses, methods]) => {
  expect(await requestsAnsweredWith(schedulerName, statuses)).toBe(methods);
});
