import { type Logger, pino } from "pino";
import { onTestFinished } from "vitest";
import { type Access, openAccess } from "../../src/api/access.ts";
import { createApi } from "../../src/api/server.ts";
import { sourcesIn } from "../../src/api/sources.ts";
import { parseConfig, settingsFrom } from "../../src/config/config.ts";
import type { NodeSpec } from "../../src/core/model/specs.ts";
import type { Archive, Store } from "../../src/engine/ports/store.ts";
import { Scheduler } from "../../src/engine/scheduler.ts";
import { type Lookup, NOTHING_KNOWN } from "../../src/kube/cache/catalog.ts";
import { NO_AUTOSCALER } from "../../src/kube/scale-up/status.ts";
import { Metrics } from "../../src/metrics/metrics.ts";
import { systemClock as clock } from "../../src/service/system-clock.ts";
import { type Job, JobRun, nodeOf, roleOf } from "../../src/sim/job.ts";
import { MemoryCluster } from "../../src/sim/memory-cluster.ts";
import { MemoryOutside } from "../../src/sim/memory-outside.ts";
import { MemoryStore } from "../../src/sim/memory-store.ts";
import { GPU } from "./manifests.ts";
import { waitFor } from "./wait-for.ts";

const NO_PAST = {
  ended: async () => [],
  history: async () => [],
  mentions: async () => [],
  prune: async () => {},
};

/** With 8 GPUs, 64 cores and 512 GiB. */
export function gpuNode(name: string, fields: Partial<NodeSpec> = {}): NodeSpec {
  return { ...nodeOf(name, { cpu: 64_000, memory: 2 ** 39, [GPU]: 8 }), ...fields };
}

interface Options {
  readonly config?: object;
  readonly access?: Access;
  /** Only the API takes it for one. */
  readonly shadow?: boolean;
  /** In place of one in memory. */
  readonly store?: Store & Archive;
  /** The objects that shapes can name. */
  readonly lookup?: Lookup;
  readonly log?: Logger;
  readonly onFailure?: (error: unknown) => void;
}

/** The real API and scheduler over an in-memory cluster, until the test ends. */
export async function engineApi(
  nodes: readonly NodeSpec[],
  {
    config = {},
    access = openAccess("127.0.0.1"),
    shadow = false,
    store,
    lookup = NOTHING_KNOWN,
    log = pino({ level: "silent" }),
    onFailure = console.error,
  }: Options = {},
) {
  const parsed = parseConfig(JSON.stringify(config));
  const scheduler = new Scheduler(settingsFrom(parsed));
  const cluster = new MemoryCluster(clock);
  for (const node of nodes) cluster.setNode(node);
  const origins = { ...sourcesIn(scheduler), scaleUps: NO_AUTOSCALER, shadow };
  const metrics = new Metrics(origins);
  const app = createApi({
    ...origins,
    metrics,
    workloads: parsed,
    lookup: () => lookup,
    archive: () => store ?? NO_PAST,
    access,
    log,
  });
  const stop = new AbortController();
  onTestFinished(() => app.close().finally(() => stop.abort()));
  const ports = { cluster, clock, store: store ?? new MemoryStore(), outside: new MemoryOutside() };
  void scheduler.run({ ...ports, onFailure, onCycle: metrics.onCycle }, stop.signal);
  await waitFor("the scheduler to be ready", () => scheduler.ready, { pollMs: 1 });

  /** Submits a pod for each count of GPUs, and waits until the gang runs or has an estimate. */
  async function submit(name: string, gpus: readonly number[], fields: Partial<Job> = {}): Promise<void> {
    const pods = gpus.map((count) => roleOf({ [GPU]: count }));
    new JobRun(
      { name, namespace: "default", pods, runMs: Infinity, ...fields },
      name,
      cluster,
      clock,
    ).start();
    const planned = () =>
      scheduler.groups().some((it) => it.name === name && (it.state === "running" || it.estimate));
    await waitFor(`${name} to be planned`, planned, { pollMs: 1 });
  }

  return { app, scheduler, cluster, submit, listen: () => app.listen({ host: "127.0.0.1", port: 0 }) };
}
