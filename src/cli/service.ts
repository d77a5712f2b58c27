import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import { collectDefaultMetrics } from "prom-client";
import { kubernetesAccess, openAccess } from "../api/access.ts";
import { createApi } from "../api/server.ts";
import { HOUR } from "../core/duration.ts";
import { sleep } from "../engine/clock.ts";
import { Scheduler } from "../engine/scheduler.ts";
import type { Archive } from "../engine/store.ts";
import { KubeClient } from "../kube/client.ts";
import { KubeCluster } from "../kube/cluster.ts";
import { loadConnection } from "../kube/kubeconfig.ts";
import { ScaleUpTracker } from "../kube/scale-up/tracker.ts";
import { StatusWriter } from "../kube/status.ts";
import { Metrics } from "../metrics/metrics.ts";
import type { Target } from "../store/database/open.ts";
import { openStore } from "../store/open.ts";
import { type Config, settingsFrom } from "./config.ts";
import { connectOutside } from "./outside.ts";
import { systemClock } from "./system-clock.ts";

const RUNS_TO_LEARN = 10_000;

export interface ServiceOptions {
  readonly config: Config;
  readonly kubeconfig: string | undefined;
  readonly listen: { readonly host: string; readonly port: number };
  readonly auth: "kubernetes" | "none";
  readonly database: Target;
  readonly log: Logger;
}

export interface Service {
  readonly url: string;
  readonly scheduler: Scheduler;
  /** Settles once all is closed again: after the signal aborts, or with what made it impossible to go on. */
  readonly stopped: Promise<void>;
}

/** Wires the parts together. Resolves once the API listens, which is before the database or the cluster is up. */
export async function startService(options: ServiceOptions, stop: AbortSignal): Promise<Service> {
  const { config, listen, log } = options;
  const connection = await loadConnection(options.kubeconfig);
  // Reviews have connections of their own, so that a flood of bad tokens cannot hold up bindings.
  const [client, reviewer] = [new KubeClient(connection), new KubeClient(connection)];
  const access = options.auth === "none" ? openAccess(listen.host) : kubernetesAccess(reviewer);
  const scheduler = new Scheduler(settingsFrom(config));
  const cluster = new KubeCluster(client, config.schedulerNames, log, config.fluence);
  const requests = config.autoscaling?.provisioningRequests;
  const terms = requests && { ...requests, schedulerName: config.schedulerNames[0]! };
  const scaleUps = new ScaleUpTracker(client, scheduler, terms, log);
  const origins = { queue: scheduler, capacity: scheduler.capacity, scaleUps };
  const metrics = new Metrics(origins);
  collectDefaultMetrics({ register: metrics.registry });
  cluster.onBinding = metrics.onBinding;
  let store: Awaited<ReturnType<typeof openStore>> | undefined;
  const webhook =
    config.webhook &&
    (await (
      await import("./webhook.ts")
    ).openWebhook(config.webhook, config, { client, reviewer, queue: scheduler, log }));
  const admitting = (): boolean => webhook?.ready ?? true;
  const api = createApi({
    ...origins,
    metrics,
    lookup: () => cluster.lookup,
    archive: () => store,
    access,
    admitting,
    log,
  });
  const url = await api.listen(listen).catch(async (error: Error) => {
    await webhook?.close();
    error.message = `cannot serve the API (${error.message}); pass another --listen`;
    throw error;
  });

  const ending = new AbortController();
  const signal = AbortSignal.any([stop, ending.signal]);
  const run = async (): Promise<void> => {
    const outside = connectOutside(config);
    void webhook?.run(signal);
    try {
      store = await openStore(options.database, { log, signal });
      const past = config.predictRunTimes ? await store.ended({ limit: RUNS_TO_LEARN }) : [];
      for (const group of past.reverse()) scheduler.runTimes.learn(group);
      void new StatusWriter(client, scheduler, cluster.told, log, terms !== undefined).run(signal);
      void scaleUps.run(signal);
      void keepPruned(store, config.keepFinished, log, signal);
      const onFailure = (err: unknown): void => log.error({ err }, "a cycle failed; loading the state again");
      await scheduler.run(
        { cluster, outside, store, clock: systemClock, onFailure, onCycle: metrics.onCycle },
        signal,
      );
    } catch (error) {
      if (!stop.aborted) throw error;
    } finally {
      ending.abort();
      await Promise.all([api.close(), webhook?.close(), client.close(), reviewer.close(), outside.close()]);
      await store?.close();
    }
  };
  // Every eviction that is waiting to be tried again listens for the end.
  setMaxListeners(0);
  return { url, scheduler, stopped: run() };
}

async function keepPruned(archive: Archive, keepMs: number, log: Logger, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await archive
      .prune(systemClock.now() - keepMs)
      .catch((err) => log.warn({ err }, "cannot prune finished groups"));
    await sleep(systemClock, Math.min(keepMs, HOUR / 6), signal);
  }
}
