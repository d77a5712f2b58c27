import { setMaxListeners } from "node:events";
import type { AddressInfo } from "node:net";
import type { Logger } from "pino";
import { HOUR } from "../core/base/duration.ts";
import { type Clock, sleep } from "../engine/ports/clock.ts";
import { candidateAt } from "../http/advertise.ts";
import { ApiCertificate, type TlsFiles } from "../http/certificate.ts";
import type { Target } from "../store/database/open.ts";
import { type LeaderWork, Replica } from "../store/replica.ts";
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
  /** Where other replicas reach the API, if not where it listens. */
  readonly advertise?: string;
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
  // Only one process can open the embedded database, so it needs no election.
  const replica = "databaseUrl" in options.database ? new Replica(log) : undefined;
  const api = createHubApi({ ...options, hub, replica, certificate });
  const url = await api.listen(options.listen).catch((error: Error) => {
    throw new Error(`cannot serve the API (${error.message}); pass another --listen`);
  });

  const ending = new AbortController();
  const signal = AbortSignal.any([stop, ending.signal]);
  const bound = api.server.address() as AddressInfo;
  const candidate = () => candidateAt(bound, options.advertise, certificate);
  const workOn =
    (store: HubStore): LeaderWork =>
    (tenure) => {
      void keepPruned(store, options, tenure);
      return hub.run(store, (err) => log.error({ err }, "a cycle failed; loading the state again"), tenure);
    };
  const run = async (): Promise<void> => {
    let store: Awaited<ReturnType<typeof openHubStore>> | undefined;
    void certificate?.keepFresh(api.server, log, signal);
    try {
      store = await openHubStore(options.database, { log, signal });
      store.failed.addEventListener("abort", () => ending.abort());
      const work = workOn(store);
      await (replica ? replica.run(store, candidate, work, signal) : work(signal));
      store.failed.throwIfAborted();
    } catch (error) {
      if (!stop.aborted) throw error;
    } finally {
      ending.abort();
      await api.close();
      await store?.close();
    }
  };
  // Every open request listens for the end of the term, or of the leader that it was forwarded to.
  setMaxListeners(0);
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
