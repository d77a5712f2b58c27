import { Gauge, type Registry } from "prom-client";
import { SECOND } from "../core/base/duration.ts";
import { inUnits } from "../core/model/units.ts";
import type { HoldView, Usage } from "../engine/ports/capacity.ts";
import { GROUP_STATES } from "../engine/ports/records.ts";
import type { GroupView, PoolView, Queue } from "../engine/ports/view.ts";
import { type ScaleUps, scaleUpOf } from "../kube/scale-up/status.ts";
import { inSlices } from "../runtime/time-slices.ts";
import { tenantLevels } from "./tenant-levels.ts";

const LIVE_STATES = GROUP_STATES.filter((state) => state !== "finished" && state !== "cancelled");
const USAGE_STATES = ["used", "held", "reserved", "unavailable", "free"] as const;
const POOL_STATES = ["booked", "outside", "headroom", "free"] as const;

/** By resource. */
type Usages = Readonly<Record<string, Usage>>;

/**
 * The gauges, which are set anew for each scrape. A label is a word of Berth's, a pool, a flavor or a tenant in the
 * config, or a resource that nodes offer, and never a name that a user chose.
 */
export function levelsIn(registry: Registry) {
  const all: Gauge[] = [];
  const gauge = <Label extends string>(name: string, help: string, ...labelNames: Label[]): Gauge<Label> => {
    const made = new Gauge({ name: `berth_${name}`, help, labelNames, registers: [registry] });
    all.push(made);
    return made;
  };
  const ready = gauge("ready", "It is 1 once Berth has read the cluster and its database. A standby has 0.");
  const capacity = gauge(
    "capacity",
    "How much of a resource is `used`, `held`, `reserved`, `unavailable` or `free`. The states add up to the total.",
    "resource",
    "state",
  );
  const flavors = gauge(
    "flavor_capacity",
    "The same amounts as in `berth_capacity`, on the nodes of one flavor.",
    "flavor",
    "resource",
    "state",
  );
  const holds = gauge("holds", "How many holds are `scheduled`, `held` or `displaced`.", "state");
  const groups = gauge(
    "groups",
    "How many groups are in each state, apart from those that are over.",
    "state",
  );
  const waiting = gauge(
    "waiting_groups",
    "How many groups have pods that wait, by the reason, such as `Resources`.",
    "reason",
  );
  const oldest = gauge("longest_wait_seconds", "How long the group that was queued first has been in line.");
  const scaleUp = gauge(
    "scale_up_groups",
    "How many groups wait, by whether an autoscaler is adding nodes for them.",
    "state",
  );
  const poolUnits = gauge(
    "pool_units",
    "How many of a pool's units are `booked` by Berth's jobs, used `outside`, kept as `headroom`, or `free`.",
    "pool",
    "state",
  );
  const poolUsable = gauge(
    "pool_usable",
    "It is 1 while Berth can use the pool, and 0 while the pool has no recent figures.",
    "pool",
  );
  const tasks = gauge(
    "outside_tasks",
    "How many tasks probes report as queued or running at a vendor. `pool` is empty for a gang that has no pool.",
    "pool",
  );
  const position = gauge(
    "outside_queue_position",
    "The position in a vendor's queue of the task that is furthest back.",
    "pool",
  );

  return {
    clear(isReady: boolean): void {
      for (const each of all) each.reset();
      ready.set(Number(isReady));
    },

    showCapacity(
      resources: Usages,
      live: readonly HoldView[],
      byFlavor: Readonly<Record<string, Usages>>,
    ): void {
      for (const [labels, amount] of partsOf(resources)) capacity.set(labels, amount);
      for (const [flavor, some] of Object.entries(byFlavor))
        for (const [labels, amount] of partsOf(some)) flavors.set({ flavor, ...labels }, amount);
      for (const { state } of live) holds.inc({ state });
    },

    async showLine(line: readonly GroupView[], scaleUps: ScaleUps, now: number): Promise<void> {
      let since = now;
      for (const state of LIVE_STATES) groups.set({ state }, 0);
      await inSlices(line, (group) => {
        groups.inc({ state: group.state });
        if (group.state === "queued") since = Math.min(since, group.queuedAt ?? now);
        if (group.wait) waiting.inc({ reason: group.wait.reason });
        const growth = scaleUpOf(group, scaleUps);
        if (growth) scaleUp.inc({ state: growth.state });
      });
      oldest.set((now - since) / SECOND);
    },

    showPools(pools: readonly PoolView[]): void {
      for (const { name: pool, problem, ...units } of pools) {
        poolUsable.set({ pool }, problem ? 0 : 1);
        for (const state of POOL_STATES)
          if (units[state] !== undefined) poolUnits.set({ pool, state }, units[state]);
      }
    },

    showTenants: tenantLevels(gauge),

    showTasks(line: readonly GroupView[], queue: Pick<Queue, "grants">): void {
      const furthest = new Map<string, number>();
      for (const { id, progress } of line) {
        if (!progress) continue;
        const grants = queue.grants(id);
        // A gang may have a licence beside its device.
        const pool = (grants.find(({ type }) => type === "qpu") ?? grants[0])?.pool ?? "";
        tasks.inc({ pool }, progress.outstanding);
        if (progress.position) furthest.set(pool, Math.max(progress.position, furthest.get(pool) ?? 0));
      }
      for (const [pool, place] of furthest) position.set({ pool }, place);
    },
  };
}

function* partsOf(usages: Usages): Generator<[{ resource: string; state: string }, number]> {
  for (const [resource, parts] of Object.entries(usages))
    for (const state of USAGE_STATES) yield [{ resource, state }, inUnits(resource, parts[state])];
}
