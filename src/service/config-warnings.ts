import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { boundsIn, withExtendedNames } from "../config/limits.ts";
import { sharingWarnings, tokenWarnings } from "../config/warnings.ts";
import { MINUTE, SECOND } from "../core/base/duration.ts";
import type { Capacity } from "../engine/ports/capacity.ts";
import type { Lookup } from "../kube/cache/catalog.ts";
import { extendedNames } from "../kube/devices/classes.ts";
import type { LiveConfig } from "./live-config.ts";

/** Logs each warning when it becomes true, which a new config or a change of nodes can make it. */
export class ConfigWarnings {
  /** Those about tenants and flavors that are true now. */
  sharing: readonly string[] = [];
  readonly #config: LiveConfig;
  readonly #log: Logger;

  constructor(config: LiveConfig, log: Logger) {
    this.#config = config;
    this.#log = log;
  }

  async follow(
    capacity: Pick<Capacity, "nodes">,
    cluster: { readonly lookup: Lookup },
    signal: AbortSignal,
  ): Promise<void> {
    let standing = new Set<string>();
    while (!signal.aborted) {
      const { current, outdated } = this.#config;
      const needsNodes = boundsIn(current).length + current.flavors.length > 0;
      // The engine refuses while it is reading the cluster.
      const nodes = needsNodes ? await capacity.nodes().catch(() => undefined) : [];
      if (nodes) {
        this.sharing = sharingWarnings(withExtendedNames(current, extendedNames(cluster.lookup)), nodes);
        const warnings = new Set([...this.sharing, ...tokenWarnings(current)]);
        for (const warning of warnings) if (!standing.has(warning)) this.#log.warn(warning);
        standing = warnings;
      }
      const until = AbortSignal.any([signal, outdated]);
      await sleep(nodes ? MINUTE : SECOND, undefined, { signal: until }).catch(() => {});
    }
  }
}
