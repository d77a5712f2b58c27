import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { query, usePostgres } from "../support/postgres.ts";
import { waitFor } from "../support/wait-for.ts";
import { ADMIN, HubProcess } from "./hub-process.ts";

const JOBS_BETWEEN_STRIKES = 60;

const postgres = usePostgres();

/** Submitters and clusters that speak to one replica after another, as behind a Service. */
class Load {
  readonly acknowledged: string[] = [];
  /** A job's id, for each time that a cluster has run it. */
  readonly runs: string[] = [];
  submitting = true;
  stopped = false;
  #turn = 0;

  constructor(readonly hubs: HubProcess[]) {}

  async submit(): Promise<void> {
    while (this.submitting) {
      const reply = await this.#call(ADMIN, "POST jobs", { payload: 1 }, { "idempotency-key": randomUUID() });
      expect(reply.status).toBe(201);
      this.acknowledged.push(reply.body.id);
      await sleep(20);
    }
  }

  /** Like the agent, it declines some jobs, and forgets each once the hub has answered the news of its end. */
  async serve(name: string, secret: string): Promise<void> {
    const say = (id: string, state: string) =>
      this.#call(secret, `PUT clusters/${name}/jobs/${id}`, { state });
    const run = async ({ id, state }) => {
      if (state === "assigned" && Math.random() < 0.1) return say(id, "declined");
      if ((await say(id, "accepted")).status !== 200) return;
      this.runs.push(id);
      for (const state of ["queued", "succeeded"]) await say(id, state);
    };
    while (!this.stopped) {
      const { body } = await this.#call(secret, `POST clusters/${name}/take`, { state: {}, wait: "1s" });
      await Promise.all(body.jobs?.map(run) ?? []);
    }
  }

  /** A try that is given up on stays open, so a paused replica finds it when it wakes. */
  async #call(...request: Parameters<HubProcess["call"]>) {
    while (!this.stopped) {
      const call = this.hubs[this.#turn++ % this.hubs.length]!.call(...request).catch(() => undefined);
      const reply = await Promise.race([call, sleep(1500)]);
      if (reply && reply.status !== 503 && reply.status !== 429) return reply;
      await sleep(20);
    }
    return { status: 0, body: {} };
  }
}

test("no job is lost or run twice when the leader is paused, wakes, and is killed under load", async () => {
  const database = await postgres().createDatabase();
  const hubs = await Promise.all(
    [0, 1, 2].map(async () => {
      const hub = await HubProcess.start(`--database-url=${database}`, "--accept-within=1s");
      onTestFinished(async () => void (await hub.kill()));
      return hub;
    }),
  );
  const leader = async () => {
    const [{ url }] = await query(database, "select url from berth_hub.tenure");
    return hubs.find((hub) => hub.url === url)!;
  };
  const load = new Load(hubs);
  onTestFinished(() => void Object.assign(load, { submitting: false, stopped: true }));
  const goesOn = () => {
    const wanted = load.runs.length + JOBS_BETWEEN_STRIKES;
    return waitFor("more jobs to run", () => load.runs.length >= wanted, { timeoutMs: 60_000 });
  };
  const replaced = (old: HubProcess) => waitFor("another leader", async () => (await leader()) !== old);

  const secrets = await Promise.all(
    ["a", "b", "c"].map(async (name) => [name, await hubs[0]!.addCluster(name, {})]),
  );
  const clusters = secrets.map(([name, secret]) => load.serve(name, secret));
  const submitters = [0, 1, 2, 3].map(() => load.submit());
  await goesOn();

  const paused = await leader();
  paused.process.freeze();
  await replaced(paused);
  const before = load.runs.length;
  await waitFor("the successor to move jobs on", () => load.runs.length > before);
  paused.process.signal("SIGCONT");
  await paused.process.said(/no longer leading/);
  await goesOn();

  const killed = await leader();
  await killed.kill();
  await replaced(killed);
  await goesOn();

  load.submitting = false;
  await Promise.all(submitters);
  const stored = await waitFor(
    "every job to end",
    () => query(database, "select id, state from berth_hub.jobs"),
    {
      until: (jobs) => jobs.every(({ state }) => state === "succeeded"),
    },
  );
  load.stopped = true;
  await Promise.all(clusters);
  expect(stored.map(({ id }) => id).sort()).toEqual(load.acknowledged.toSorted());
  expect(load.runs.toSorted()).toEqual(load.acknowledged.toSorted());
  expect(paused.process.running).toBe(true);
});
