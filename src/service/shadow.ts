import { join } from "node:path";
import type { Config } from "../config/config.ts";
import type { Outside } from "../engine/ports/outside.ts";
import { queueOf } from "../http/queue-figures.ts";
import type { KubePod } from "../kube/objects/wire.ts";
import type { Target } from "../store/database/open.ts";

/** The config less all that would act. Nothing is preempted even in the plan, since the victims would run on. */
export function shadowConfig(config: Config): Config {
  const autoscaling = config.autoscaling && { provisioningTime: config.autoscaling.provisioningTime };
  return { ...config, autoscaling, preemption: "none", prologue: undefined, webhook: undefined };
}

/** Never a real Berth's: a shadow would depose it, and leave it placements and leases that were only pretended. */
export function shadowDatabase(dataDir: string): Target {
  return { dataDir: join(dataDir, "shadow") };
}

/** The work that Berth would take over from default-scheduler: pods that end, and so no services or daemons. */
export function isDefaultBatch({ spec }: KubePod): boolean {
  return spec.schedulerName === "default-scheduler" && spec.restartPolicy !== "Always";
}

/** Reads the providers' real figures, and adds to them the leases that it only pretends to take. */
export function shadowOutside(real: Pick<Outside, "availability">): Outside {
  const leases = new Map<string, { pool: string; count: number }>();
  return {
    async availability(pool) {
      const figures = await real.availability(pool);
      if ("failure" in figures) return figures;
      const pretended = [...leases.values()].filter((lease) => lease.pool === pool);
      return {
        ...queueOf(figures),
        total: figures.total,
        inUse: pretended.reduce((sum, { count }) => sum + count, figures.inUse),
      };
    },
    async lease(pool, id, count) {
      leases.set(id, { pool, count });
      return { attributes: {} };
    },
    release: async (_pool, id) => void leases.delete(id),
    // A shadow has the name of the real Berth, whose leases it would take for its own.
    leases: async () => undefined,
    prologue: async () => undefined,
  };
}
