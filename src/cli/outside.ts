import type { Outside } from "../engine/outside/port.ts";
import { ProviderClient, type ProviderClientOptions } from "../providers/client.ts";
import { PrologueClient } from "../providers/prologue.ts";
import type { Config } from "./config.ts";

/** The engine's outside world: a client for each provider in the config, and one for the prologue. */
export function connectOutside({ pools, prologue }: Config): Outside & { close(): Promise<unknown> } {
  const providers = new Map(
    pools.flatMap(({ name, provider }) =>
      provider ? [[name, new ProviderClient(optionsOf(provider))]] : [],
    ),
  );
  const checker = prologue && new PrologueClient(optionsOf(prologue));
  return {
    availability: (pool) => providers.get(pool)!.availability(),
    // A lease that was intended before a restart can outlast its provider's place in the config.
    lease: async (pool, id, count, group) =>
      providers.get(pool)?.lease(id, count, group) ?? { failure: "it has no provider any more" },
    release: (pool, id) => providers.get(pool)!.release(id),
    prologue: async (placement) => checker?.check(placement),
    close: () => Promise.all([...providers.values(), checker].map((client) => client?.close())),
  };
}

function optionsOf({ url, tokenFile, timeout }: NonNullable<Config["prologue"]>): ProviderClientOptions {
  return { url, tokenFile, timeoutMs: timeout };
}
