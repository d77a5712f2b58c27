import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { guaranteesIn, limitsIn, withExtendedNames } from "../config/limits.ts";
import { warningsAbout } from "../config/warnings.ts";
import { MINUTE, SECOND } from "../core/base/duration.ts";
import type { Capacity } from "../engine/ports/capacity.ts";
import type { Lookup } from "../kube/cache/catalog.ts";
import { extendedNames } from "../kube/devices/classes.ts";
import type { LiveConfig } from "./live-config.ts";

/** Logs each warning when it becomes true, which a new config or a change of nodes can make it. */
export async function keepWarning(
  config: LiveConfig,
  capacity: Pick<Capacity, "usage">,
  cluster: { readonly lookup: Lookup },
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  let standing: string[] = [];
  while (!signal.aborted) {
    const { current, outdated } = config;
    const bounded = limitsIn(current).length + guaranteesIn(current).length > 0;
    // The engine refuses while it is reading the cluster.
    const usage = bounded ? await capacity.usage().catch(() => undefined) : {};
    if (usage) {
      const warnings = warningsAbout(
        withExtendedNames(current, extendedNames(cluster.lookup)),
        Object.keys(usage),
      );
      for (const warning of warnings) if (!standing.includes(warning)) log.warn(warning);
      standing = warnings;
    }
    const until = AbortSignal.any([signal, outdated]);
    await sleep(usage ? MINUTE : SECOND, undefined, { signal: until }).catch(() => {});
  }
}
