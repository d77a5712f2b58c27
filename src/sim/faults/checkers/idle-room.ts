import type { PlannedBooking, PlannedNode } from "../../../engine/ports/capacity.ts";
import type { ReservationRecord } from "../../../engine/ports/records.ts";
import { type Amounts, add, onFlavors, POOL_PREFIX, type Sums, unitsFor } from "./amounts.ts";
import { isAffordable } from "./budgets.ts";
import type { Evidence, Tenant } from "./evidence.ts";
import { collectable } from "./guarantees.ts";
import { demandOf, fits, type Room, take, withinLimits } from "./packing.ts";
import { Promises } from "./promises.ts";
import type { Run } from "./run.ts";
import { onEveryFlavor } from "./tenants.ts";

/** A hold or a maintenance that is further off than this should not keep out a job with no limit. */
const FAR_MS = 24 * 3_600_000;
const NO_PROMISES = new Promises([], 0);
/** No group has this id, so a run that Berth has not stored owns no promise. */
const NO_GROUP = 0;

/** What has really been free for as long as Berth may take to notice. */
interface Idle {
  readonly rooms: ReadonlyMap<string, Room>;
  readonly units: Sums;
  /** By namespace, what pods have had in that time or are about to have. */
  readonly used: ReadonlyMap<string, Sums>;
}

/** No gang, and no further pod of one, waits beside room that it could use without touching a promise in the plan. */
export class IdleRoom {
  readonly #evidence: Evidence;
  #poolsDisturbedUntil = -Infinity;

  constructor(evidence: Evidence) {
    this.#evidence = evidence;
  }

  /** Berth's figures for a provider's pool may be wrong until its first poll after that time. */
  disturbPools(until: number): void {
    const polls = this.#evidence.settings.pools.map(({ source }) => ("pollMs" in source ? source.pollMs : 0));
    this.#poolsDisturbedUntil = Math.max(this.#poolsDisturbedUntil, until + Math.max(0, ...polls));
  }

  /** @param readPlan called only if some room is idle, since a call wakes the engine and could hide that it slept */
  async check(readPlan: () => Promise<readonly PlannedNode[] | undefined>): Promise<void> {
    const { witness, books, settings, settleMs, complain } = this.#evidence;
    const [now, since] = [witness.now(), witness.now() - settleMs];
    if (!settings.policy.strategy.backfills || books.upSince > since) return;
    const waiters = [...witness.present].filter((run) => isSettled(run, since));
    if (waiters.length === 0) return;
    const idle = this.#findIdle(since);
    const suspects = waiters.filter((run) => this.#couldStart(run, idle, NO_PROMISES));
    const owed = waiters.flatMap((run) => {
      const rooms = collectable(this.#evidence, run, idle.rooms);
      return rooms && this.#couldStart(run, { ...idle, rooms }, NO_PROMISES) ? { run, rooms } : [];
    });
    const plan = suspects.length + owed.length > 0 ? await readPlan() : undefined;
    if (!plan) return;

    const isFar = ({ kind, start }: PlannedBooking): boolean =>
      (kind === "hold" || kind === "maintenance") && start > now + FAR_MS;
    const all = new Promises(plan, now);
    const near =
      plan.some(({ bookings }) => bookings.some(isFar)) && new Promises(plan, now, (some) => !isFar(some));
    for (const { run, rooms } of owed) {
      if (this.#couldStart(run, { ...idle, rooms }, all))
        complain("guarantee-collected", `${run.name} is within its guarantee, and borrowers have its room`);
    }
    for (const run of suspects) {
      // Berth has just given it its room, and its pods are about to be made.
      const id = books.entryOf(run)?.record.id;
      const isKept = ({ cause, groupId, startAt }: ReservationRecord): boolean =>
        cause === "podSet" && groupId === id && startAt > since;
      if (run.running.size === 0 && [...books.reservations.values()].some(isKept)) continue;
      const waits = `${run.name} has waited since ${run.changedAt} ms, and could start`;
      if (this.#couldStart(run, idle, all)) complain("no-idle-room", `${waits} and delay no promise`);
      else if (near && run.job.limitMs === undefined && this.#couldStart(run, idle, near))
        complain("no-idling-for-far-promise", `${waits} but for a promise that is over a day off`);
    }
  }

  #findIdle(since: number): Idle {
    const { witness, outside, poolSizes } = this.#evidence;
    const recent = witness.departures.slice(
      witness.departures.findLastIndex(({ stay }) => (stay?.until ?? 0) < since) + 1,
    );
    const holders = [...witness.present]
      .flatMap(({ running, stopping, waiting }) => [...running, ...stopping, ...waiting])
      .filter(({ stay, placedOn }) => stay || placedOn !== undefined)
      .concat(recent);

    const rooms = new Map<string, Room>();
    for (const { name, labels, capacity, cordoned, down } of witness.cluster.nodes.values()) {
      const usable = !cordoned && !down && witness.node(name).changedAt <= since;
      rooms.set(name, { name, labels, usable, free: usable ? { ...capacity } : {}, locks: 0 });
    }
    const used = new Map<string, Sums>();
    const charge = ({ job: { namespace } }: Run, amounts: Amounts): unknown =>
      used.set(namespace, add(used.get(namespace) ?? {}, amounts));
    for (const pod of holders) {
      charge(pod.run, onFlavors(pod.requests, witness.node(pod.stay?.node ?? pod.placedOn ?? "").flavor));
      const room = rooms.get(pod.stay?.node ?? pod.placedOn ?? "");
      if (room) take(room, pod, 1);
    }

    // A gang keeps all of its units until its attempt is over.
    const units = { ...poolSizes };
    for (const run of new Set(holders.map((pod) => pod.run))) {
      const taken = unitsFor(run.job, Math.max(run.width, run.widest));
      add(units, taken, -1);
      charge(run, taken);
    }
    for (const [type, { total, inUse }] of outside.providers) {
      const free = this.#poolsDisturbedUntil > since ? 0 : total - inUse;
      units[POOL_PREFIX + type] = Math.min(units[POOL_PREFIX + type] ?? 0, free);
    }
    return { rooms, units, used };
  }

  #couldStart(run: Run, idle: Idle, promises: Promises): boolean {
    const { witness, books } = this.#evidence;
    const { stopMs = 0, timing, spares } = run.job;
    const fullUntil = witness.now() + run.limit.longestMs + stopMs;
    const entry = books.entryOf(run);
    const shortens = run.job.array ? !run.dormant : entry?.record.startedAt === undefined;
    const until = shortens && timing?.minTimeMs ? witness.now() + timing.minTimeMs + stopMs : fullUntil;
    // Its own spares are not for its further pods.
    const groupId = (!(spares && run.running.size > 0) && entry?.record.id) || NO_GROUP;
    const pods = run.next();
    const demand = demandOf(run, pods);
    const usedBy = ({ namespaces }: Tenant): Sums => {
      const promised = promises.madeTo(namespaces, groupId, fullUntil);
      for (const { record } of books.quotaReservedBefore(fullUntil))
        if (record.id !== groupId && namespaces.includes(record.namespace))
          add(promised, record.requests, 1 + (books.runOf({ record })?.job.spares ?? 0));
      const used = onEveryFlavor(this.#evidence, promised);
      for (const namespace of namespaces) add(used, idle.used.get(namespace) ?? {});
      return used;
    };
    const [rooms, units] = [new Map(idle.rooms), { ...idle.units }];
    promises.deduct(groupId, until, (name) => {
      const room = rooms.get(name);
      if (!room) return units;
      const free = { ...room.free };
      // The plan does not say which pods need the host port.
      rooms.set(name, { ...room, free, locks: 1 });
      return free;
    });
    const short = Object.keys(demand).some(
      (name) => name.startsWith(POOL_PREFIX) && (demand[name] ?? 0) > (units[name] ?? 0),
    );
    const open = withinLimits(this.#evidence, run, demand, [...rooms.values()], usedBy);
    return !short && fits(run, pods, open) && isAffordable(this.#evidence, run, demand);
  }
}

/** It has had pods to place all this while, and no gap in its gang. A shared gang waits for its task instead. */
function isSettled(run: Run, since: number): boolean {
  const whole = run.running.size === 0 || run.loose || run.running.size + run.succeeded >= run.size;
  const unplaced = [...run.waiting].every(({ placedOn }) => placedOn === undefined);
  return run.changedAt <= since && whole && unplaced && !run.job.shared && run.next().length > 0;
}
