import { setTimeout as sleep } from "node:timers/promises";
import type { V1Job } from "@kubernetes/client-node";
import { sum } from "../../src/core/base/collections.ts";
import { SECOND } from "../../src/core/base/duration.ts";
import { watch } from "../../src/kube/client/watch.ts";
import type { Stored } from "../../src/kube/objects/wire.ts";
import { playKubelet } from "../../src/sandbox/stand-in-nodes.ts";
import { job } from "../../test/support/manifests.ts";
import { Arena, LOG, NODES } from "./arena.ts";
import { type Contender, type ContenderName, SCHEDULER, withBaseline } from "./contenders.ts";
import { median, type Options, percentile } from "./figures.ts";
import { type WriteLog, withWriteLog } from "./write-log.ts";

const JOBS = "/apis/batch/v1/namespaces/default/jobs";
const CONTROLLERS = ["job-controller", "ttl-after-finished-controller", "garbage-collector-controller"];
const USERS = 60;
const SIZES = [1, 2, 4, 8];
const RUN_SECONDS = 3;
const MEMORY_SAMPLES = 10;

interface Submission {
  unbound: number;
  readonly at: number;
  complete(): void;
}

/** Jobs that arrive and end for minutes, through the real Job controller. Each user submits one when their last is complete. */
export async function* sustained(_rounds: number, { seconds }: Options): AsyncGenerator<string> {
  if (!(seconds > 0)) throw new Error("--seconds must be a positive number");
  yield `${NODES} nodes for ${seconds} s: ${USERS} users with one Job each, of ${SIZES.join(", ")} pods that run ${RUN_SECONDS} s`;
  for (const name of withBaseline("kube-scheduler", "Berth, embedded database")) {
    yield* await withWriteLog((log) =>
      Arena.use((arena) => measure(name, arena, log, seconds * SECOND), { ...log, controllers: CONTROLLERS }),
    );
  }
}

async function measure(name: ContenderName, arena: Arena, log: WriteLog, ms: number): Promise<string[]> {
  await playKubelet(arena.client, { log: LOG }).ready;
  const contender = await arena.admit(name);
  try {
    const [{ delays, rate }, memory] = await Promise.all([submitFor(arena, ms), memoryOver(contender, ms)]);
    const writes = [...(await log.counts())];
    const perJob = (count: number): string => (count / delays.length).toFixed(1);
    return [
      `${name}: ${rate.toFixed(1)} Jobs/s, submission to last binding ${median(delays).toFixed(0)} ms, ` +
        `and ${percentile(delays, 0.99).toFixed(0)} ms at the 99th percentile`,
      `${name}: ${perJob(sum(writes, ([, count]) => count))} writes a Job ` +
        `(${writes.map(([target, count]) => `${target} ${perJob(count)}`).join(", ")})`,
      `${name}: at most ${Math.max(...memory)} MiB (${memory.join(", ")})`,
    ];
  } finally {
    await contender.stop();
  }
}

/** Resolves once the last Job is complete. The rate counts those that were complete in time. */
async function submitFor(arena: Arena, ms: number): Promise<{ delays: number[]; rate: number }> {
  const { client } = arena;
  const live = new Map<string, Submission>();
  const delays: number[] = [];
  arena.onBinding = ({ metadata }) => {
    const submission = live.get(metadata.labels?.["job-name"] ?? "");
    if (submission && --submission.unbound === 0) delays.push(performance.now() - submission.at);
  };
  const put = ({ metadata, status }: Stored<V1Job>): void => {
    if (status?.completionTime) live.get(metadata.name)?.complete();
  };
  await watch(client, JOBS, { put, remove() {} }, { log: LOG }).ready;

  const endAt = performance.now() + ms;
  let [submitted, inTime] = [0, 0];
  const user = async (index: number): Promise<void> => {
    await sleep((index / USERS) * RUN_SECONDS * SECOND);
    while (performance.now() < endAt) {
      const [name, size = 1] = [`job-${submitted}`, SIZES[submitted++ % SIZES.length]];
      const shape = { gpus: 1, runFor: `${RUN_SECONDS}s`, spec: { schedulerName: SCHEDULER } };
      await new Promise<void>((complete, reject) => {
        live.set(name, { unbound: size, at: performance.now(), complete });
        client.post(JOBS, job(name, size, shape, { ttlSecondsAfterFinished: 5 })).catch(reject);
        setTimeout(
          () => reject(new Error(`${name} is not complete after two minutes`)),
          120 * SECOND,
        ).unref();
      });
      live.delete(name);
      if (performance.now() < endAt) inTime++;
    }
  };
  await Promise.all(Array.from({ length: USERS }, (_, index) => user(index)));
  return { delays, rate: (SECOND * inTime) / ms };
}

/** Resident MiB, at even intervals. */
async function memoryOver(contender: Contender, ms: number): Promise<number[]> {
  const samples: number[] = [];
  while (samples.length < MEMORY_SAMPLES) {
    await sleep(ms / MEMORY_SAMPLES);
    const [, bytes] = /^process_resident_memory_bytes (.+)$/m.exec((await contender.metrics?.()) ?? "") ?? [];
    samples.push(Math.round(Number(bytes) / 2 ** 20));
  }
  return samples;
}
