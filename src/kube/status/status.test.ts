import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { pod } from "../../../test/support/manifests.ts";
import { waitFor } from "../../core/model/reasons.ts";
import type { GroupView, Update } from "../../engine/ports/view.ts";
import { connect, serve } from "../client/loopback.fixture.ts";
import { translated } from "../objects.fixture.ts";
import { StatusWriter } from "./status.ts";

const STATUS = "/api/v1/namespaces/default/pods/a/status";
const EVENTS = "/api/v1/namespaces/default/events";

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
  void new StatusWriter(connect({ server: api.url }), waits, new Map(), pino({ level: "silent" })).run(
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
