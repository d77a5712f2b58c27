import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { pod } from "../../../test/support/manifests.ts";
import { waitFor } from "../../core/model/reasons.ts";
import type { GroupView, Update } from "../../engine/ports/view.ts";
import { TimeSlice } from "../../runtime/time-slices.ts";
import { connect, serve } from "../client/loopback.fixture.ts";
import { translated } from "../objects.fixture.ts";
import { StatusWriter } from "./status.ts";

const STATUS = "/api/v1/namespaces/default/pods/a/status";
const EVENTS = "/api/v1/namespaces/default/events";
const AUDIENCE = {
  told: new Map(),
  workloadWith: (uid: string) => ({
    apiVersion: "batch/v1",
    kind: "Job",
    namespace: "default",
    name: uid,
    uid,
  }),
};

/** Has a writer tell pod `a` why it waits, and answers its requests in turn. Returns what they were. */
async function requestsAnsweredWith(...statuses: number[]): Promise<unknown[]> {
  const api = await serve();
  const wait = waitFor("Resources", "Waiting for room.");
  const waits = {
    acting: false,
    waiting: () => [{ pod: translated(pod("a")), version: "1", wait, estimate: undefined }],
    subscribe(listener: (update: Update) => void) {
      listener({ groups: [{ id: 1, wait } as unknown as GroupView], history: [], holds: [] });
      return () => {};
    },
  };
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  void new StatusWriter(connect({ server: api.url }), waits, AUDIENCE, pino({ level: "silent" })).run(
    stop.signal,
  );

  const paths = [];
  for (const status of statuses) {
    const { request, reply } = await api.next();
    paths.push(request.url);
    reply(status);
  }
  return paths;
}

test.for([
  ["met a newer version of the pod", 409],
  ["was forbidden", 403],
] as const)(
  "a status that %s is sent again, and its event follows only once it is written",
  async ([, status]) => {
    expect(await requestsAnsweredWith(status, 200, 201)).toEqual([STATUS, STATUS, EVENTS]);
  },
);

/** With no slice ending, the writes of one round that are answered at once fall in one turn of the event loop. */
function keepRoundsWhole(): void {
  const over = vi.spyOn(TimeSlice.prototype, "over", "get").mockReturnValue(false);
  onTestFinished(() => over.mockRestore());
}

test("a long line of workloads without pods is told a few in each round, and each only once", async () => {
  const wait = waitFor("Resources", "Waiting for room.");
  const groups = Array.from({ length: 25 }, (_, id) => ({
    id,
    pods: 0,
    wait,
    workloads: { job: { uid: `${id}` } },
  }));
  const subscribe = (listener) => {
    listener({ groups, history: [] });
    return () => {};
  };
  keepRoundsWhole();
  const rounds: string[][] = [];
  let round: string[] | undefined;
  const post = async (_path, { involvedObject }) => {
    if (!round) setImmediate(() => (round = void rounds.push(round!)));
    round = [...(round ?? []), involvedObject.name];
  };
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  void new StatusWriter({ post }, { subscribe, waiting: () => [] }, AUDIENCE, pino({ level: "silent" })).run(
    stop.signal,
  );

  await expect.poll(() => rounds.map(({ length }) => length), { timeout: 20_000 }).toEqual([10, 10, 5]);
  expect(new Set(rounds.flat()).size).toBe(25);
}, 30_000);

test("an array's waiting tasks are told a few in each round", async () => {
  const wait = waitFor("Resources", "Waiting for room.");
  const tasks = Array.from({ length: 256 }, (_, i) => ({
    pod: { uid: `${i}`, marks: { independent: true } },
    wait,
  }));
  const subscribe = (listener) => {
    listener({ groups: [{ id: 1, wait }], history: [] });
    return () => {};
  };
  const stop = new AbortController();
  let writes = 0;
  keepRoundsWhole();
  const patch = async () => void (writes++ || setImmediate(() => stop.abort()));
  await new StatusWriter(
    { patch },
    { subscribe, waiting: () => tasks },
    AUDIENCE,
    pino({ level: "silent" }),
  ).run(stop.signal);
  expect(writes).toBe(11);
});
