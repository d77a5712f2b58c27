import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { V1ConfigMap, V1Secret } from "@kubernetes/client-node";
import type { Logger } from "pino";
import { DAY, MINUTE, SECOND } from "../../core/base/duration.ts";
import { backoff } from "../../engine/ports/clock.ts";
import type { KubeClient } from "../client/client.ts";
import { LogThrottle } from "../client/log-throttle.ts";
import { renewedAuthorities, renewedServer } from "./keyring.ts";
import { bundleOf, type Data, dataFor, pairsIn } from "./secret-data.ts";

const LIFETIME_MS = 90 * DAY;
const CHECK_EVERY_MS = MINUTE;

/** The objects to fill in. The chart makes them empty, so that it renders the same every time. */
export interface Orders {
  readonly namespace: string;
  /** The Secret that has the authority's keys. */
  readonly authority: string;
  /** The ConfigMaps that get the authority's certificates. */
  readonly publish: readonly { readonly namespace: string; readonly name: string }[];
  readonly certificates: readonly { readonly secret: string; readonly hosts: readonly string[] }[];
}

/** Keeps every certificate of a release fresh. After a failure, what was there stays. */
export async function keepIssuing(
  client: KubeClient,
  orders: Orders,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const throttle = new LogThrottle();
  let failedRounds = 0;
  while (!signal.aborted) {
    const failures = await issue(client, orders, log, Date.now()).catch((error: Error) => [error]);
    for (const { message } of failures)
      if (!signal.aborted && throttle.allows(message)) log.warn(`${message}; the issuer will keep trying`);
    failedRounds = failures.length > 0 ? failedRounds + 1 : 0;
    const pauseMs = failedRounds ? backoff(failedRounds, 100, 10 * SECOND) : CHECK_EVERY_MS;
    await sleep(pauseMs, undefined, { signal }).catch(() => {});
  }
}

/** One round. It returns the failures of single objects, none of which holds up another. */
export async function issue(client: KubeClient, orders: Orders, log: Logger, now: number): Promise<Error[]> {
  /** Of two issuers that write one object, as during an upgrade, one fails and reads it again. */
  async function update(path: string, change: (data?: Data) => Promise<Data>): Promise<Data> {
    const object = await client.get<V1Secret | V1ConfigMap>(path);
    const data = { ...object.data, ...(await change(object.data)) };
    if (isDeepStrictEqual(data, object.data)) return data;
    await client.put(path, { ...object, data });
    log.info(`wrote ${path}`);
    return data;
  }

  const secrets = `/api/v1/namespaces/${orders.namespace}/secrets`;
  const stored = await update(`${secrets}/${orders.authority}`, async (data) =>
    dataFor("ca", await renewedAuthorities(pairsIn("ca", data), now)),
  );
  const authorities = pairsIn("ca", stored);
  const outcomes = await Promise.allSettled([
    ...orders.publish.map(({ namespace, name }) =>
      update(`/api/v1/namespaces/${namespace}/configmaps/${name}`, async () => ({
        "ca.crt": bundleOf(authorities),
      })),
    ),
    ...orders.certificates.map(({ secret, hosts }) =>
      update(`${secrets}/${secret}`, async (data) => {
        const [old] = pairsIn("tls", data);
        return dataFor("tls", [
          await renewedServer(old, authorities, { hosts, lifetimeMs: LIFETIME_MS }, now),
        ]);
      }),
    ),
  ]);
  return outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
}
