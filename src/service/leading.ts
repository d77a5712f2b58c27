import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { settingsFrom } from "../config/config.ts";
import { HOUR, MINUTE, SECOND } from "../core/base/duration.ts";
import type { Outside } from "../engine/ports/outside.ts";
import type { Ports, Scheduler } from "../engine/scheduler.ts";
import type { KubeClient } from "../kube/client/client.ts";
import type { KnownPool } from "../store/known-pool.ts";
import type { OpenStore } from "../store/open.ts";
import { resolveClasses } from "./class-bounds.ts";
import type { LiveConfig } from "./live-config.ts";
import { connectOutside } from "./outside.ts";
import { learnPastRuns } from "./past-runs.ts";
import { apartFrom, retiredPools, retiredSpec } from "./retired-pools.ts";
import { systemClock } from "./system-clock.ts";

const WATCHED_MS = 5 * SECOND;
const DRAIN_CHECK_MS = 2 * SECOND;

interface Parts {
  readonly scheduler: Scheduler;
  readonly store: OpenStore;
  readonly config: LiveConfig;
  readonly client: KubeClient;
  /** The engine's other ports, given the real providers. */
  ports(outside: Outside): Pick<Ports, "cluster" | "outside" | "onCycle">;
  readonly log: Logger;
}

/** Schedules until the tenure ends. A new config is handled like a crash: the state is dropped and read again. */
export async function lead(parts: Parts, tenure: AbortSignal): Promise<void> {
  const { scheduler, store, log } = parts;
  await learnPastRuns(store, scheduler.runTimes, tenure, (err) => log.warn({ err }, "cannot read past runs"));
  void keepPruned(parts, tenure);
  void keepWatchedTime(parts, tenure);
  while (!tenure.aborted) await scheduleAsConfigured(parts, tenure);
}

async function scheduleAsConfigured(parts: Parts, tenure: AbortSignal): Promise<void> {
  const { scheduler, store, log } = parts;
  const { current: config, outdated } = parts.config;
  const retired = await retiredPools(store, config.pools);
  const over = new AbortController();
  const signal = AbortSignal.any([tenure, outdated, over.signal]);
  const settings = settingsFrom(await resolveClasses(config, parts, () => over.abort(), signal));
  scheduler.configure({
    ...settings,
    pools: [...apartFrom(retired, settings.pools), ...retired.map(retiredSpec)],
  });
  const outside = connectOutside([...apartFrom(retired, config.pools), ...retired], config.prologue);

  if (retired.length > 0) {
    log.info(`keeping pools until their leases are back: ${retired.map(({ name }) => name).join(", ")}`);
    void oneDrained(store, retired, signal).then(() => over.abort());
  }
  const onFailure = (err: unknown): void => log.error({ err }, "a cycle failed; loading the state again");
  const onFault = (err: unknown): void => log.error({ err }, "one group or call failed; the rest go on");
  try {
    await scheduler.run({ ...parts.ports(outside), store, clock: systemClock, onFailure, onFault }, signal);
  } finally {
    over.abort();
    await outside.close();
  }
}

async function oneDrained(store: OpenStore, pools: readonly KnownPool[], signal: AbortSignal): Promise<void> {
  while (await sleep(DRAIN_CHECK_MS, true, { signal }).catch(() => false)) {
    const leased = await store.leasedPools().catch(() => pools);
    if (apartFrom(leased, pools).length > 0) return;
  }
}

async function keepPruned({ store, config, log }: Parts, signal: AbortSignal): Promise<void> {
  // The embedded database does one thing at a time, and the first commits must not wait for a vacuum.
  await sleep(Math.min(config.current.keepFinished, MINUTE), undefined, { signal }).catch(() => {});
  while (!signal.aborted) {
    const keepMs = config.current.keepFinished;
    await store
      .prune(systemClock.now() - keepMs)
      .catch((err) => log.warn({ err }, "cannot prune finished groups"));
    await sleep(Math.min(keepMs, HOUR / 6), undefined, { signal }).catch(() => {});
  }
}

/** So that the next leader knows for how long nobody has watched. A write that fails only makes that seem longer. */
async function keepWatchedTime({ scheduler, store }: Parts, signal: AbortSignal): Promise<void> {
  while (await sleep(WATCHED_MS, true, { signal }).catch(() => false)) {
    const { watchedUntil } = scheduler;
    if (watchedUntil !== undefined) await store.markWatched(watchedUntil).catch(() => {});
  }
}
