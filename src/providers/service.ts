import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { MINUTE } from "../core/base/duration.ts";
import { ApiCertificate, type TlsFiles } from "../http/certificate.ts";
import { openDatabase, type Target } from "../store/database/open.ts";
import { admitClients } from "./clients.ts";
import type { ProviderConfig } from "./config.ts";
import { LeaseManager } from "./lease-manager.ts";
import { LeaseStore, SCHEMA, type Tables, TakenOver } from "./lease-store.ts";
import { createServer } from "./server.ts";

export interface ProviderOptions {
  readonly config: ProviderConfig;
  readonly listen: { readonly host: string; readonly port: number };
  readonly tls?: TlsFiles;
  readonly database: Target;
  readonly log: Logger;
}

/** Serves until the signal aborts or the database stops, and then lets the outside calls that are under way finish. */
export async function runProvider(
  { config, listen, tls, database, log }: ProviderOptions,
  signal: AbortSignal,
): Promise<void> {
  const identify = await admitClients(config.clients, listen.host, log);
  const certificate = tls && (await ApiCertificate.load(tls));
  const { db, failed, reclaim, close } = await openDatabase<Tables>(database, SCHEMA, { log, signal });
  try {
    const managers = new Map<string, LeaseManager>();
    for (const [feature, supply] of config.supplies) {
      managers.set(
        feature,
        await LeaseManager.open(supply, await LeaseStore.open(db, feature), log.child({ feature })),
      );
    }
    const server = createServer(managers, identify, log, certificate?.presented);
    await server.listen(listen).catch(({ message }: Error) => {
      throw new Error(`cannot listen (${message}); pass another --listen`);
    });

    const closed = new AbortController();
    void certificate?.keepFresh(server.server, log, closed.signal);
    await keepTidy([...managers.values()], reclaim, log, AbortSignal.any([signal, failed])).finally(
      async () => {
        closed.abort();
        await server.close();
        await Promise.all(Array.from(managers.values(), (manager) => manager.idle()));
      },
    );
    failed.throwIfAborted();
  } catch (error) {
    throw failed.reason ?? error;
  } finally {
    await close();
  }
}

/** Rejects only once another process has taken over, since this one is then of no more use. */
async function keepTidy(
  managers: readonly LeaseManager[],
  reclaim: () => Promise<void>,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    try {
      await Promise.all(managers.map((manager) => manager.tidy()));
      await reclaim();
    } catch (err) {
      if (err instanceof TakenOver) throw err;
      log.warn({ err }, "cannot tidy the leases");
    }
    await sleep(MINUTE, undefined, { signal }).catch(() => {});
  }
}
