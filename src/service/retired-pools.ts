import type { Config } from "../config/config.ts";
import { SECOND } from "../core/base/duration.ts";
import type { PoolSpec } from "../engine/ports/settings.ts";
import type { KnownPool } from "../store/known-pool.ts";
import type { PoolMemory } from "../store/pools.ts";

type Pool = Config["pools"][number];

const POLL_MS = 10 * SECOND;

/**
 * Stores how to reach the configured pools, and returns those that have left the config with leases out.
 * Such a pool is retired: it grants no more, and stays until they are back.
 */
export async function retiredPools(memory: PoolMemory, configured: readonly Pool[]): Promise<KnownPool[]> {
  const retired = (await memory.leasedPools()).filter((was) => !configured.some((is) => succeeds(is, was)));
  await memory.rememberPools(apartFrom(retired, configured).map(known));
  return retired;
}

/** A retired pool keeps its name from a new one, which comes into force after it. */
export function apartFrom<T extends { name: string }>(
  retired: readonly KnownPool[],
  pools: readonly T[],
): T[] {
  return pools.filter((pool) => !retired.some(({ name }) => name === pool.name));
}

export function retiredSpec({ name, type, attributes, provider }: KnownPool): PoolSpec {
  // Its provider is still asked, since that is how a lost lease is heard of.
  const source: PoolSpec["source"] = provider
    ? { kind: "provider", pollMs: POLL_MS }
    : { kind: "fixed", capacity: 0 };
  return { name, type, attributes, source, rank: 0, headroom: 0, retired: true };
}

/** Whether it can take over the other's leases. Another URL is taken for the same provider, moved. */
function succeeds(is: Pool, was: KnownPool): boolean {
  return is.name === was.name && is.type === was.type && (is.provider !== undefined || was.provider === null);
}

function known({ name, type, attributes, provider }: Pool): KnownPool {
  if (!provider) return { name, type, attributes, provider: null };
  // Without the user and the query, which may be secret.
  const { origin, pathname } = new URL(provider.url);
  const { tokenFile, caFile, timeout } = provider;
  return { name, type, attributes, provider: { url: origin + pathname, tokenFile, caFile, timeout } };
}
