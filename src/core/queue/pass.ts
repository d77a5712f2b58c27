import { lacksRoom } from "../match/counts.ts";
import type { Demand } from "../match/demand.ts";
import type { Slot } from "../match/matcher.ts";
import type { Misfit } from "../match/misfit.ts";
import { MisfitWait } from "../match/misfit-wait.ts";
import type { Refusal, Verdict } from "../match/verdict.ts";
import { type Wait, waitFor } from "../model/reasons.ts";
import type { Precheck } from "../preempt/preemption.ts";
import type { Eviction } from "../preempt/trial.ts";
import { graceOf } from "../preempt/trial.ts";
import type { Account } from "../quota/account.ts";
import type { Excess } from "../quota/charge.ts";
import { GRACE_MS, type Overrules, type Placement } from "../timeline/booking.ts";
import { Ahead } from "./ahead.ts";
import { restoreWithdrawn, staysInPlace } from "./far-back.ts";
import { matchNow } from "./lending.ts";
import type { PlannerParts } from "./parts.ts";
import { promisedPool } from "./promised-pool.ts";
import { estimateOf, isSameSlot, type Promised, reservesRoom } from "./promises.ts";
import { freeNamedDevices, withdrawRemoteRivals, withdrawRivalsOf } from "./rivals.ts";
import { shortened } from "./shorten.ts";
import { shortfallIn } from "./shortfalls.ts";
import { countingOnLoans, SlotSearch, waitsForFirm } from "./slots.ts";
import { namingStuck } from "./stuck.ts";
import { awaitedSlot, slotAfter, vacatedAt } from "./vacated.ts";

export const IN_LINE = waitFor(
  "InLine",
  "Waiting its turn: a group ahead is blocked, and this queue does not backfill.",
);
export const PREEMPTING = waitFor(
  "Preempting",
  "Room is set aside for it, and the pods that have it are leaving.",
);
const TOO_YOUNG = waitFor("Resources", "It will preempt others once they have had their minimum run time.");
const HELD = waitFor("WaitingForTask", "Waiting for its release.");
const WOULD_STRAND = waitFor(
  "WaitingForStandby",
  "Its producer would leave too little room for its consumers, or for those of a gang on standby.",
);

/** What is known of a demand that cannot start now. */
interface Blocked {
  /** Missing if it was not tried, since the strategy lets nobody pass. */
  readonly misfit: Misfit | undefined;
  readonly wait: Wait;
  /** Waiting cannot help it. */
  readonly never: boolean;
  /** It is due a reservation. */
  readonly due: boolean;
}

/** One walk down the line. Each demand in turn starts, preempts, is promised a start, or waits. */
export class Pass {
  readonly #parts: PlannerParts;
  readonly now: number;
  readonly ahead: Ahead;
  readonly #onRoomFreed: () => void;
  /** By tenant and shape: the demands past a limit for which no victims were found. */
  readonly #withoutVictims = new Set<string>();

  constructor(parts: PlannerParts, now: number, onRoomFreed: () => void) {
    this.#parts = parts;
    this.now = now;
    this.ahead = new Ahead(parts);
    this.#onRoomFreed = onRoomFreed;
  }

  /** A count shows that it cannot start in this pass, whoever goes first. */
  lacksRoom(demand: Demand): boolean {
    return lacksRoom(demand, this.#parts.timeline.present);
  }

  /** To be called as each turn begins. One that may preempt would only withdraw them again. */
  restoreFarBack(demand: Demand): void {
    const { promises, preemption } = this.#parts;
    if (this.ahead.isPastCompression && promises.withdrawn(demand) && !preemption.precheck(demand, true))
      restoreWithdrawn(this.#parts, this.now);
  }

  /** A reservation that is far back stays where it is for as long as it is good, unless its demand can start now. */
  keepsInPlace(demand: Demand, promised: Promised): boolean {
    if (!this.ahead.isPastCompression || demand.spec.standby) return false;
    return (
      !this.#parts.preemption.precheck(demand, true) && staysInPlace(this.#parts, demand, promised, this.now)
    );
  }

  /** The verdict on a demand that would take its tenant past its limit. */
  enforceLimit(demand: Demand, account: Account, promised: Promised | undefined): Verdict | undefined {
    const { promises } = this.#parts;
    const { quotas } = this.#parts.matcher;
    const { now } = this;
    const from = Math.max(now, demand.spec.notBefore ?? now);
    let over = quotas.excess(demand, now, from);
    if (
      over?.reason === "OverQuota" &&
      !quotas.excess(demand, now, now, now) &&
      promises.withdrawBehind(
        (other) => account.competesWith(other.spec.owner.account) && !outranks(other, demand),
      )
    ) {
      this.#onRoomFreed();
      over = quotas.excess(demand, now, from);
    }
    if (!over) return undefined;
    if (over.reason === "OverBudget") return refuse(over);
    const awaiting = this.#awaitVictims(demand, promised);
    if (awaiting) return awaiting;
    const evicting = over.final ? undefined : this.#preemptOwn(demand, account, promised);
    if (evicting) return evicting;
    // Its tenant's backfill may have the quota until the reserved start, and then has to stop.
    const { verdict } = demand;
    if (!promised || verdict?.type !== "reserve" || !this.ahead.isDue(demand))
      return this.#reserveQuota(demand, over);
    this.ahead.beginLending(demand);
    const slot = this.#search(demand, promised).at(Math.max(promised.at, now + GRACE_MS));
    return slot ? this.#reserve(demand, slot, verdict.wait) : this.#reserveQuota(demand, over);
  }

  /** @param promised the room that the demand had until now */
  judge(demand: Demand, promised: Promised | undefined): Verdict {
    const { timeline, matcher, feasibility, preemption } = this.#parts;
    if (demand.spec.notBefore !== undefined) return this.#standBy(demand, demand.spec.notBefore, promised);
    const pool = this.#poolPromisedAway(demand);
    if (pool) return refuse(new MisfitWait({ kind: "reserved", pool }, "present"));
    const match = this.ahead.halted
      ? matcher.shortage(demand, timeline.present)
      : matchNow(this.#parts, demand, this.now, this.ahead.mayBorrow(demand.spec.owner));
    if (match?.kind === "fit") return this.#start(demand, match.placement);
    const awaiting = this.#awaitVictims(demand, promised);
    if (awaiting) return awaiting;
    const never = feasibility.hopeless(demand.whole);
    const wait = never ?? (match ? namingStuck(new MisfitWait(match, "present"), demand, timeline) : IN_LINE);
    const due = this.ahead.isDue(demand) && !never;
    const precheck =
      this.ahead.halted || (never && demand.spec.laterPodSet) ? undefined : preemption.precheck(demand, due);
    const blocked: Blocked = { misfit: match, wait, never: never !== undefined, due };
    if (due) this.ahead.beginLending(demand);
    if (precheck) return this.#preemptOrReserve(demand, promised, blocked, precheck);
    if (due) return this.#reserveLater(demand, promised, blocked);
    return this.#startShortened(demand, match) ?? refusalOf(demand, blocked, this.now);
  }

  /** Once reservations that were in its way have been withdrawn. */
  #judgeAgain(demand: Demand, promised: Promised | undefined): Verdict {
    this.#onRoomFreed();
    return this.judge(demand, promised);
  }

  /** Promises to those behind stand only while they cost this demand nothing that it was promised. */
  #reserveLater(demand: Demand, promised: Promised | undefined, blocked: Blocked): Verdict {
    const { promises } = this.#parts;
    const { now } = this;
    const farBack = this.ahead.isPastCompression;
    const search = this.#search(demand, promised);
    let slot = search.keep(now, { settles: farBack });
    if (!slot && !farBack && promises.anyBehind) {
      if (withdrawRemoteRivals(this.#parts, demand)) return this.#judgeAgain(demand, promised);
      slot = this.#slotDespiteRivals(demand, promised);
      // Where it stays as it was, those behind have been planned around it.
      const takes = slot && (slot.at === now || !isSameSlot(slot, promised)) ? slot : undefined;
      if (takes && withdrawRivalsOf(promises, demand, takes)) return this.#judgeAgain(demand, promised);
    }
    if (!farBack && blocked.misfit?.kind === "reserved" && freeNamedDevices(this.#parts, demand, now))
      return this.#judgeAgain(demand, promised);
    return (
      this.#startShortened(demand, blocked.misfit) ??
      this.#reserveOrWait(demand, promised, blocked, slot ?? search.earliest(now))
    );
  }

  #slotDespiteRivals(demand: Demand, promised: Promised | undefined): Slot | undefined {
    const search = this.#search(demand, promised, (booking) => this.#parts.promises.isBehind(booking));
    // One with no limit must keep clear of all that come later, so only this search can move it forward.
    return search.keep(this.now, { settles: !demand.spec.unlimited }) ?? search.earliest(this.now);
  }

  #preemptOrReserve(
    demand: Demand,
    promised: Promised | undefined,
    blocked: Blocked,
    precheck: Precheck,
  ): Verdict {
    const { promises, preemption } = this.#parts;
    const held = this.#keepHeld(demand, precheck, promised);
    if (held) return held;
    const search = blocked.due ? this.#search(demand, promised) : undefined;
    const kept = search?.keep(this.now, { settles: this.ahead.isPastCompression });
    // Victims could make it earlier, but that is no reason to take what has been drained for a gang on standby.
    const givesWay = ({ spec, priority }: Demand): boolean =>
      !(kept && spec.standby && priority >= demand.priority);
    if (promises.withdrawBehind(givesWay)) return this.#judgeAgain(demand, promised);

    const started = this.#startShortened(demand, blocked.misfit);
    if (started) return started;
    const eviction = preemption.plan(demand, this.now, precheck);
    const later = eviction && slotAfter(eviction);
    if (eviction && !later && this.#mayEvict(demand, eviction, promised))
      return this.#preempt(demand, eviction);
    const slot = kept ?? search?.earliest(this.now);
    if (later && later.at < (slot?.at ?? Infinity)) return this.#promise(demand, later, TOO_YOUNG);
    return this.#reserveOrWait(demand, promised, blocked, slot);
  }

  #reserveOrWait(
    demand: Demand,
    promised: Promised | undefined,
    { wait, never, due }: Blocked,
    slot: Slot | undefined,
  ): Verdict {
    const isInTime = ({ at }: Slot): boolean =>
      promised !== undefined && reservesRoom(promised) && at <= promised.at;
    // A maintenance may be weeks off, and the line must not stand behind it until then.
    if (slot && (isInTime(slot) || this.#parts.timeline.firm === 0 || !waitsForFirm(demand, slot, this.now)))
      return this.#reserve(demand, slot, wait);
    const anywhere = due && this.ahead.isWithinDepth(demand);
    if (due && !anywhere) this.ahead.depth.dismiss(demand);
    return { type: "wait", wait, hopeless: anywhere || never, until: demand.leastUntil(this.now) };
  }

  /** The type of pool whose leases the demand would keep for longer, and that is reserved for another by then. */
  #poolPromisedAway(demand: Demand): string | undefined {
    return demand.spec.extendsLeases ? promisedPool(this.#parts.timeline, demand, this.now) : undefined;
  }

  /** Where pods that are leaving make room enough, it waits like any other, unless it was evicting them. */
  #mayEvict(demand: Demand, eviction: Eviction, promised: Promised | undefined): boolean {
    const evicts = eviction.victims.length > 0 || promised?.cause === "preemption";
    return evicts && this.#parts.laterPodSets.allow(demand, eviction, this.now);
  }

  #awaitVictims(demand: Demand, promised: Promised | undefined): Verdict | undefined {
    const slot = promised?.cause === "preemption" && awaitedSlot(this.#parts, demand, promised, this.now);
    return slot ? this.#preempt(demand, { victims: [], placement: slot.placement }, slot.at) : undefined;
  }

  /** A preemptor whose room still suits it goes on waiting for that, and disturbs nobody else. */
  #keepHeld(demand: Demand, precheck: Precheck, promised: Promised | undefined): Verdict | undefined {
    const { preemption } = this.#parts;
    if (promised?.cause !== "preemption") return undefined;
    const eviction = preemption.stands(demand, this.now, precheck, promised.placement);
    return eviction && this.#mayEvict(demand, eviction, promised)
      ? this.#preempt(demand, eviction)
      : undefined;
  }

  #search(demand: Demand, promised: Promised | undefined, overrules?: Overrules): SlotSearch {
    const nodes = demand.spec.standby ? undefined : this.ahead.depth.nodes;
    const reserved = promised && reservesRoom(promised) ? promised : undefined;
    return new SlotSearch(this.#parts, demand, reserved, { nodes, overrules });
  }

  /** A tenant at its limit makes way for a demand by evicting its own lower priorities. */
  #preemptOwn(demand: Demand, { quota }: Account, promised: Promised | undefined): Verdict | undefined {
    const { preemption, promises } = this.#parts;
    if (this.ahead.halted || !demand.spec.preempts || demand.spec.notBefore !== undefined) return undefined;
    if (!preemption.mayFreeQuota(demand) || this.#poolPromisedAway(demand)) return undefined;
    if (demand.spec.laterPodSet && this.#parts.feasibility.hopeless(demand.whole)) return undefined;
    const key = `${quota.name} ${demand.shape}`;
    const precheck = this.#withoutVictims.has(key) ? undefined : preemption.precheckLimit(demand, this.now);
    const held = precheck && this.#keepHeld(demand, precheck, promised);
    if (held) return held;
    if (precheck && promises.withdrawBehind()) this.#onRoomFreed();
    const eviction = precheck && preemption.plan(demand, this.now, precheck);
    const later = eviction && slotAfter(eviction);
    if (later) return this.#promise(demand, later, TOO_YOUNG);
    if (eviction && this.#mayEvict(demand, eviction, promised)) return this.#preempt(demand, eviction);
    this.#withoutVictims.add(key);
    return undefined;
  }

  /** The first of a tenant's demands to be short of a resource has its quota reserved. That costs other tenants nothing. */
  #reserveQuota(demand: Demand, over: Excess): Refusal {
    const { promises, feasibility, matcher } = this.#parts;
    const { owner, notBefore, elastic } = demand.spec;
    const account = over.final || elastic || notBefore !== undefined ? undefined : owner.account;
    const first =
      account && !account.isReservedAhead(demand, over.resource) && !feasibility.hopeless(demand.whole);
    const at = first ? matcher.quotas.nextAllowed(demand, this.now, this.now) : undefined;
    if (at !== undefined) promises.make("quota", demand, { at, placement: [] });
    return refuse(over);
  }

  #reserve(demand: Demand, slot: Slot, wait: Wait): Verdict {
    const { quotas } = this.#parts.matcher;
    const over = demand.spec.owner.account?.excess(quotas.placed(demand, slot.placement), this.now, slot.at);
    return over ? this.#reserveQuota(demand, over) : this.#promise(demand, slot, wait);
  }

  #promise(demand: Demand, slot: Slot, wait: Wait): Verdict {
    const estimate = estimateOf(slot, true);
    this.#parts.promises.make(demand.spec.standby ? "standby" : "line", demand, slot);
    this.ahead.countReservation(demand);
    return { type: "reserve", wait, estimate };
  }

  /** Promises to those behind stand unless they would make it late. */
  #standBy(demand: Demand, notBefore: number, promised: Promised | undefined): Verdict {
    const { timeline, matcher, promises, feasibility } = this.#parts;
    const from = Math.max(this.now, notBefore);
    const never = feasibility.hopeless(demand);
    const due = this.ahead.isDue(demand) && !never;
    const findBy = (latest: number): Slot | undefined =>
      countingOnLoans(timeline, demand, () => matcher.earliest(demand, from, latest));
    if (due) this.ahead.beginLending(demand);
    let slot = due ? findBy(from) : undefined;
    if (due && !slot && promises.withdrawBehind()) this.#onRoomFreed();
    if (due) slot ??= findBy(Infinity);
    if (slot) return this.#reserve(demand, this.#search(demand, promised).unmoved(slot), HELD);
    return refuse(never ?? HELD);
  }

  #start(demand: Demand, proposed: Placement): Verdict {
    const { timeline, laterPodSets, feasibility } = this.#parts;
    const { owner, laterPodSet } = demand.spec;
    const never = laterPodSet && feasibility.hopeless(demand.whole);
    const placement = laterPodSet ? !never && laterPodSets.clear(demand, proposed, this.now) : proposed;
    if (!placement) return { type: "wait", wait: never ?? WOULD_STRAND, hopeless: true, until: -Infinity };
    if (laterPodSet) laterPodSets.set(owner, laterPodSet);
    const bookings = placement.map((assignment) =>
      timeline.book(demand.booking("allocation", assignment, this.now)),
    );
    if (this.ahead.mayBorrow(owner)) timeline.setBorrowing(owner, true);
    return { type: "start", bookings };
  }

  /** For a demand that only reservations keep out. */
  #startShortened(demand: Demand, misfit: Misfit | undefined): Verdict | undefined {
    const { timeline, matcher } = this.#parts;
    const found = misfit?.kind === "reserved" ? shortened(timeline, matcher, demand, this.now) : undefined;
    demand.shortenedMs = found?.demand.spec.durationMs;
    return found && this.#start(found.demand, found.placement);
  }

  #preempt(
    demand: Demand,
    { victims, placement }: Eviction,
    at = Math.max(this.now + graceOf(victims), vacatedAt(placement)),
  ): Verdict {
    this.#parts.promises.make("preemption", demand, { at, placement });
    if (victims.length > 0) this.#onRoomFreed();
    this.ahead.countPreemptor();
    return { type: "preempt", wait: PREEMPTING, estimate: { at, reserved: true, assumed: false }, victims };
  }
}

/** For one that is due neither a reservation nor victims. */
function refusalOf(demand: Demand, { misfit, wait, never }: Blocked, now: number): Refusal {
  // A shorter demand may pass a reservation, or have a flavor that this one's tenant cannot afford for so long.
  const timed =
    misfit?.kind === "reserved" || (misfit?.kind === "topology" && demand.spec.owner.account?.flavored);
  const until = timed && !never ? demand.leastUntil(now) : -Infinity;
  return { type: "wait", wait, hopeless: never, until, shortfall: never ? undefined : shortfallIn(misfit) };
}

/** It gets no reservation, and stands in nobody's way. */
function refuse(wait: Wait): Refusal {
  return { type: "wait", wait, hopeless: true, until: Infinity };
}

/** A guarantee puts a demand first in the pass, and gives it no claim on the quota of its own tenant's higher priorities. */
function outranks({ spec: { owner } }: Demand, { spec: { owner: other } }: Demand): boolean {
  return owner.priority > other.priority && owner.account?.tenant === other.account?.tenant;
}
