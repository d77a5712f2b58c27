import type { Config } from "../../config/config.ts";
import { MOST_UNITS } from "../../kube/marks/pool-names.ts";
import type { Workload } from "../../sim/workload.ts";

/** A replay has no provider or monitor to ask, so a type without a fixed capacity never runs out. */
export function poolsToReplay(
  { pools }: Config,
  { jobs }: Workload,
  warn: (message: string) => void,
): Config["pools"] {
  const fixed = pools.filter(({ capacity }) => capacity !== undefined);
  const unsized = new Set(jobs.flatMap((job) => Object.keys(job.pools?.once ?? {})));
  for (const { type } of fixed) unsized.delete(type);
  for (const type of unsized)
    warn(`no pool of type ${type} has a capacity in --config, so no job waits for one`);
  const endless = { attributes: {}, headroom: 0, capacity: MOST_UNITS };
  return [...fixed, ...Array.from(unsized, (type) => ({ name: `any ${type}`, type, ...endless }))];
}
