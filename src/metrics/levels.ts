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
  const ready = gauge("ready", "1 once the cluster and the database have been read");
  const capacity = gauge("capacity", "Cores, bytes or units; the states add up to all", "resource", "state");
  const flavors = gauge("flavor_capacity", "The same on one flavor", "flavor", "resource", "state");
  const holds = gauge("holds", "Live holds", "state");
  const groups = gauge("groups", "Groups that are not over", "state");
  const waiting = gauge("waiting_groups", "Groups with pods that wait", "reason");
  const oldest = gauge("longest_wait_seconds", "How long the group that was queued first has been in line");
  const scaleUp = gauge("scale_up_groups", "Waiting groups, by whether nodes are being added", "state");
  const poolUnits = gauge("pool_units", "Who has a pool's units", "pool", "state");
  const poolUsable = gauge("pool_usable", "0 while a pool has no recent figures", "pool");
  const tasks = gauge("outside_tasks", "Tasks that are queued or running at a vendor", "pool");
  const position = gauge("outside_queue_position", "In a vendor's queue, of the task furthest back", "pool");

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
