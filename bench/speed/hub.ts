import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { describeCluster } from "../../src/agent/describe.ts";
import { HOUR, MINUTE, SECOND } from "../../src/core/base/duration.ts";
import { nodeOf } from "../../src/sim/job.ts";
import { Random } from "../../src/sim/random.ts";
import { ADMIN, HubProcess } from "../../test/hub/hub-process.ts";
import { inParallel } from "./arena.ts";
import { against, median, percentile, spread } from "./figures.ts";
import { withPostgres } from "./postgres.ts";

const CLUSTERS = 100;
const NODES = 32;
const REPORT_EVERY_MS = 10 * SECOND;
const WARM_UP_JOBS = 1000;
const JOBS = 5000;
const GPU = "nvidia.com/gpu";

interface Run {
  readonly rate: number;
  readonly p95: number;
  /** Of the hub's processor time, for each job. */
  readonly cpuMs: number;
}

const SELECTIONS = {
  constraint: {
    algorithm: "constraint",
    filter: "state.up && assigned < state.maxJobs",
    minimize: "state.price * job.hours",
  },
  earliest: { algorithm: "earliest" },
};

/** Submissions over HTTP from 64 clients, each committed with its verdicts, while the clusters go on reporting. */
export async function* hub(rounds: number): AsyncGenerator<string> {
  yield `${CLUSTERS} clusters of ${NODES} busy nodes, ${JOBS} jobs of 8 shapes, on a Postgres server`;
  for (const [name, selection] of Object.entries(SELECTIONS)) {
    const runs: Run[] = [];
    for (let round = 0; round < rounds; round++)
      runs.push(await withPostgres((url) => measure(url, selection)));
    const rates = runs.map(({ rate }) => rate);
    const slow = median(runs.map(({ p95 }) => p95));
    yield `${name}: ${spread(rates)} selections/s ${against("500", median(rates) >= 500)}, ` +
      `p95 ${slow.toFixed(0)} ms, ${median(runs.map(({ cpuMs }) => cpuMs)).toFixed(2)} ms of the hub's CPU each`;
  }
}

async function measure(databaseUrl: string, selection: object): Promise<Run> {
  const server = await HubProcess.start(`--database-url=${databaseUrl}`, "--accept-within=1h");
  const pool = new Pool(server.url);
  const random = new Random(1);
  const times: number[] = [];
  const submit = async (index: number): Promise<void> => {
    const roles = [{ count: 2 ** (index % 4), requests: { cpu: "8", [GPU]: index % 8 < 4 ? "8" : "2" } }];
    const job = {
      payload: index,
      shapes: [{ name: "gang", roles }],
      attributes: { hours: 1 + index },
      selection,
    };
    const began = performance.now();
    const { body } = await pool.request({
      method: "POST",
      path: "/v1/jobs",
      headers: {
        authorization: `Bearer ${ADMIN}`,
        "content-type": "application/json",
        "idempotency-key": randomUUID(),
      },
      body: JSON.stringify(job),
    });
    const reply = (await body.json()) as { cluster?: string };
    if (!reply.cluster) throw new Error(`a job was not assigned: ${JSON.stringify(reply)}`);
    times.push(performance.now() - began);
  };

  try {
    const states = Array.from({ length: CLUSTERS }, () => stateOf(random));
    const secrets = await Promise.all(states.map((state, i) => server.addCluster(`c${i}`, state)));
    await inParallel(WARM_UP_JOBS, submit);
    const report = async (): Promise<void> => {
      for (let i = 0; times.length < WARM_UP_JOBS + JOBS; i = (i + 1) % CLUSTERS)
        await Promise.all([
          server.must(secrets[i]!, `PUT clusters/c${i}/state`, states[i]),
          sleep(REPORT_EVERY_MS / CLUSTERS),
        ]);
    };
    const cpuBefore = await cpuMsOf(server);
    const began = performance.now();
    const [ended] = await Promise.all([inParallel(JOBS, submit).then(() => performance.now()), report()]);
    const cpuMs = ((await cpuMsOf(server)) - cpuBefore) / JOBS;
    return {
      cpuMs,
      rate: (JOBS * SECOND) / (ended - began),
      p95: percentile(times.slice(WARM_UP_JOBS), 0.95),
    };
  } finally {
    await pool.destroy();
    await server.kill();
  }
}

async function cpuMsOf({ url }: HubProcess): Promise<number> {
  const metrics = await (await fetch(`${url}/metrics`)).text();
  return Number(/^process_cpu_seconds_total (\S+)/m.exec(metrics)![1]) * SECOND;
}

/** As an agent would write it. */
function stateOf(random: Random): object {
  const nodes = Array.from({ length: NODES }, (_, i) => ({
    spec: nodeOf(`node-${i}`, { cpu: 64_000, memory: 2 ** 39, [GPU]: 8 }),
    bookings: [0, 1].map(() => ({
      requests: { cpu: 8000, [GPU]: 4, pods: 1 },
      start: 0,
      end: random.int(MINUTE, 4 * HOUR),
    })),
  }));
  return {
    up: true,
    price: 1 + random.next(),
    maxJobs: 100,
    berth: describeCluster({ at: 0, nodes, queued: [] }),
  };
}
