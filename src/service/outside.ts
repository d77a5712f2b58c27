import type { Outside } from "../engine/ports/outside.ts";
import { ProviderClient, type ProviderClientOptions } from "../providers/client.ts";
import { PrologueClient } from "../providers/prologue.ts";
import type { KnownPool } from "../store/known-pool.ts";

type Endpoint = NonNullable<KnownPool["provider"]>;

/** The engine's outside world: a client for each pool's provider, and one for the prologue. */
export function connectOutside(
  pools: readonly { name: string; provider?: Endpoint | null }[],
  prologue: Endpoint | undefined,
): Outside & { close(): Promise<unknown> } {
  const providers = new Map(
    pools.flatMap(({ name, provider }) =>
      provider ? [[name, new ProviderClient(optionsOf(provider))]] : [],
    ),
  );
  const checker = prologue && new PrologueClient(optionsOf(prologue));
  return {
    availability: (pool) => providers.get(pool)!.availability(),
    // A lease that was intended before a restart can outlast all memory of its provider.
    lease: async (pool, id, count, group) =>
      providers.get(pool)?.lease(id, count, group) ?? { failure: "it has no provider any more" },
    release: (pool, id) => providers.get(pool)!.release(id),
    leases: async (pool) => providers.get(pool)?.leases(),
    prologue: async (placement) => checker?.check(placement),
    close: () => Promise.all([...providers.values(), checker].map((client) => client?.close())),
  };
}

function optionsOf({ url, tokenFile, caFile, timeout }: Endpoint): ProviderClientOptions {
  return { url, tokenFile, caFile, timeoutMs: timeout };
}
