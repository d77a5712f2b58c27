import type { AddressInfo } from "node:net";
import type { Logger } from "pino";
import { HOUR } from "../core/base/duration.ts";
import { type Clock, sleep } from "../engine/ports/clock.ts";
import { ApiCertificate, type TlsFiles } from "../http/certificate.ts";
import type { Target } from "../store/database/open.ts";
import { createHubApi } from "./api/server.ts";
import type { ReadGang } from "./api/sources.ts";
import type { HubSettings } from "./dispatch/dispatcher.ts";
import { Hub } from "./hub.ts";
import type { HubStore } from "./records.ts";
import { openHubStore } from "./store/open.ts";

export interface HubOptions {
  readonly settings: HubSettings;
  readonly keepFinishedMs: number;
  readonly adminSecret: string;
  readonly listen: { readonly host: string; readonly port: number };
  readonly tls?: TlsFiles;
  readonly database: Target;
  readonly readGang: ReadGang;
  readonly clock: Clock;
  readonly log: Logger;
}

export interface HubService {
  readonly url: string;
  /** All that it listens on, since a name such as `localhost` can stand for several. */
  readonly addresses: readonly AddressInfo[];
  /** Settles once all is closed again: after the signal aborts, or with what made it impossible to go on. */
  readonly stopped: Promise<void>;
}

/** Resolves once the API listens, which is before the database is up. */
export async function startHub(options: HubOptions, stop: AbortSignal): Promise<HubService> {
  const { settings, clock, log } = options;
  const hub = new Hub(settings, clock);
  const certificate = options.tls && (await ApiCertificate.load(options.tls));
  const api = createHubApi({ ...options, hub, tls: certificate?.presented });
  const url = await api.listen(options.listen).catch((error: Error) => {
    throw new Error(`cannot serve the API (${error.message}); pass another --listen`);
  });

  const ending = new AbortController();
  const signal = AbortSignal.any([stop, ending.signal]);
  const run = async (): Promise<void> => {
    let store: Awaited<ReturnType<typeof openHubStore>> | undefined;
    void certificate?.keepFresh(api.server, log, signal);
    try {
      store = await openHubStore(options.database, { log, signal });
      store.failed.addEventListener("abort", () => ending.abort());
      void keepPruned(store, options, signal);
      await hub.run(store, (err) => log.error({ err }, "a cycle failed; loading the state again"), signal);
      store.failed.throwIfAborted();
    } catch (error) {
      if (!stop.aborted) throw error;
    } finally {
      ending.abort();
      await api.close();
      await store?.close();
    }
  };
  return { url, addresses: api.addresses() as AddressInfo[], stopped: run() };
}

async function keepPruned(store: HubStore, options: HubOptions, signal: AbortSignal): Promise<void> {
  const { keepFinishedMs, clock, log } = options;
  while (!signal.aborted) {
    await store
      .prune(clock.now() - keepFinishedMs)
      .catch((err) => log.warn({ err }, "cannot prune finished jobs"));
    await sleep(clock, Math.min(keepFinishedMs, HOUR / 6), signal);
  }
}
