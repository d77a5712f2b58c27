import { existsSync } from "node:fs";
import { pino } from "pino";
import { parseAddress } from "../../src/config/address.ts";
import { type Config, loadConfig } from "../../src/config/config.ts";
import { Webhook } from "../../src/config/webhook.ts";
import { watch } from "../../src/kube/client/watch.ts";
import { EXAMPLE_POOLS } from "../../src/sandbox/examples.ts";
import { freePort } from "../../src/sandbox/free-port.ts";
import { playLicenceServer } from "../../src/sandbox/stand-in-licences.ts";
import { playProbes } from "../../src/sandbox/stand-in-vendor.ts";
import { startService } from "../../src/service/service.ts";
import { systemClock } from "../../src/service/system-clock.ts";
import { waitFor } from "../support/wait-for.ts";
import type { ManualCluster } from "./cluster.ts";

/** Longer than a controller or Berth takes to answer a change. */
const QUIET_MS = 200;

const log = pino({ level: "silent" });

export interface PageBerth {
  /** Waits until the last command has had its effects, as it has by the time that a person types the next. */
  settled(): Promise<unknown>;
  stop(): Promise<void>;
}

/** The sandbox's Berth, as it is once the tour is over. It runs in this process, which saves a second a page. */
export async function startBerth(
  { plane }: ManualCluster,
  { address, configFile, databaseUrl }: { address: string; configFile: string; databaseUrl: string },
): Promise<PageBerth> {
  const listen = `127.0.0.1:${await freePort()}`;
  const webhook = Webhook.parse({ listen, url: `https://${listen}`, image: "berth" });
  const load = async (): Promise<Config> => {
    const config = await loadConfig(existsSync(configFile) ? configFile : undefined, EXAMPLE_POOLS);
    return { ...config, webhook: config.webhook ?? webhook };
  };
  const ending = new AbortController();
  const { signal } = ending;
  const terms = { kubeconfig: plane.kubeconfig, auth: "none", database: { databaseUrl }, log } as const;
  const service = await startService(
    { ...terms, config: await load(), listen: parseAddress(address)! },
    signal,
  );
  void service.config.follow(load, signal, QUIET_MS / 2);

  let changedAt = 0;
  const changed = (): void => {
    changedAt = Date.now();
  };
  const at = (time: number, callback: () => void) => systemClock.at(time, () => signal.aborted || callback());
  const watches = [
    playProbes(plane.client, service.scheduler, { ...systemClock, at }, log),
    ...["/api/v1/pods", "/apis/batch/v1/jobs", "/api/v1/nodes"].map((path) =>
      watch(plane.client, path, { put: changed, remove: changed }, { log }),
    ),
  ];
  const stop = async (): Promise<void> => {
    ending.abort();
    for (const it of watches) it.stop();
    await service.stopped;
  };
  const isReady = async () => (await fetch(`${service.url}/readyz`, { method: "HEAD" })).ok;
  await waitFor("Berth to be ready", isReady, { pollMs: 20 }).catch((error) =>
    stop().then(() => Promise.reject(error)),
  );
  const atOnce = (_time: number, callback: () => void) => {
    callback();
    return () => {};
  };
  playLicenceServer(service.scheduler, { ...systemClock, at: atOnce });

  return {
    settled() {
      const isQuiet = () => service.scheduler.ready && Date.now() - changedAt > QUIET_MS;
      // A sweep of short tasks is never quiet.
      return waitFor("quiet", isQuiet, { pollMs: 20, timeoutMs: 3_000 }).catch(() => {});
    },
    stop,
  };
}
