import { EXAMPLE_POOLS } from "../sandbox/examples.ts";
import { type Config, loadConfig } from "./config.ts";
import { Pools } from "./config-outside.ts";

/** Adds the pools that the examples need, unless the file has its own. */
export async function loadSandboxConfig(path: string | undefined): Promise<Config> {
  const config = await loadConfig(path);
  const missing = Pools.parse(EXAMPLE_POOLS).filter(
    ({ name, type }) => !config.pools.some((own) => own.type === type || own.name === name),
  );
  return { ...config, pools: [...config.pools, ...missing] };
}
