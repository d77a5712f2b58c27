import { endOf } from "../../core/base/calendar.ts";
import { formatTime, HOUR, SECOND } from "../../core/base/duration.ts";
import { splitFlavor } from "../../core/model/flavors.ts";
import type { Spending } from "../../core/quota/account.ts";
import type { Excess, QuotaRequest } from "../../core/quota/charge.ts";
import { amountIn } from "../../core/quota/charge.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import { compareStanding, isPlannedCause } from "../../core/timeline/booking.ts";
import type { BudgetSpec } from "../ports/settings.ts";
import { Commitments } from "./commitments.ts";
import type { Bills, Calendar } from "./hours.ts";

/** What a budget is kept by. */
export interface Books {
  readonly calendar: Calendar;
  /** Of the tenant and all below it. */
  readonly bills: Bills;
  /** When an allocation's time limit passes, if it has one. */
  deadlineOf(booking: Booking): number | undefined;
}

/**
 * The hours that a tenant may use in a period. Work starts only if its whole limit and grace period fit beside what has been billed
 * and what is booked, so none ever has to be ended for it, whichever period it runs into.
 */
export class HourBudget implements Spending {
  readonly resources: readonly string[];
  readonly #name: string;
  readonly #spec: BudgetSpec;
  readonly #books: Books;
  readonly #booked: Commitments;
  /** The line's promises. Each binds only those that are behind it. */
  readonly #promised = new Set<Booking>();
  constructor(name: string, spec: BudgetSpec, books: Books) {
    this.resources = Object.keys(spec.hours);
    this.#name = name;
    this.#spec = spec;
    this.#books = books;
    this.#booked = new Commitments((booking) => ({
      amounts: this.resources.map((resource) => this.#costOf(booking, resource)),
      steadyUntil: this.#steadyUntil(booking),
    }));
  }

  get renewsAt(): number {
    return endOf(this.#spec.per, this.#books.calendar.now);
  }

  charge(booking: Booking, sign: 1 | -1): void {
    const promised = isPlannedCause(booking.cause);
    (promised ? this.#promised : this.#booked)[sign > 0 ? "add" : "delete"](booking);
  }

  /** Amounts times seconds. It is negative if the budget has been lowered. */
  left(resource: string, { owner }: Partial<QuotaRequest["spec"]> = {}): number {
    const { calendar, bills } = this.#books;
    const { per, hours } = this.#spec;
    const booked = this.#booked.total(this.resources.indexOf(resource), calendar.now);
    let promised = 0;
    for (const booking of this.#promised)
      if (!owner || compareStanding(booking.owner, owner) < 0) promised += this.#costOf(booking, resource);
    return (
      ((hours[resource] ?? 0) * HOUR) / SECOND -
      bills.of(resource, per, calendar.starts[per]) -
      booked -
      promised
    );
  }

  excess({ spec, amounts, graceMs = 0 }: QuotaRequest): Excess | undefined {
    const ms = spec.endsAt === undefined ? spec.limitMs : spec.endsAt - this.#books.calendar.now;
    if (ms === 0) return undefined;
    for (const resource of this.resources) {
      const waiting = spec.waits ? (spec.waits.amounts[splitFlavor(resource)[0]] ?? 0) * spec.waits.ms : 0;
      const cost = amounts[resource] && (amounts[resource] * ((ms ?? Infinity) + graceMs) + waiting) / SECOND;
      const left = cost ? this.left(resource, spec) : 0;
      // Sums of fractions of seconds are not exact.
      if (cost && cost > left + 1e-3) return this.#refusal(resource, cost, left, waiting / SECOND);
    }
    return undefined;
  }

  #costOf(booking: Booking, resource: string): number {
    const { calendar } = this.#books;
    const { kind, cause, start } = booking;
    const { now } = calendar;
    // What runs is billed only as it ends, so here it counts from its start.
    const runs = kind === "allocation" || cause === "spare";
    const from = Math.max(start, runs ? calendar.starts[this.#spec.per] : now);
    const until = Math.max(now, this.#goneBy(booking) ?? now);
    return (amountIn(booking, resource) * Math.max(0, until - from)) / SECOND;
  }

  /** The latest that its pod will have stopped, if that is known. */
  #goneBy(booking: Booking): number | undefined {
    const { kind, end, leaving, unlimited, owner, pod } = booking;
    if (kind !== "allocation") return unlimited ? undefined : end;
    const deadline = this.#books.deadlineOf(booking) ?? owner.endsBy;
    if (deadline === undefined || booking.stuck) return undefined;
    return Math.min(deadline + (pod.role.graceMs ?? 0), leaving ? end : Infinity);
  }

  /** What runs to a limit costs the same until that passes, or the budget renews. */
  #steadyUntil(booking: Booking): number {
    const deadline = booking.kind === "allocation" && !booking.leaving && this.#books.deadlineOf(booking);
    return deadline ? Math.min(deadline, this.renewsAt) : -Infinity;
  }

  #refusal(resource: string, cost: number, left: number, waiting: number): Excess {
    const { per, hours } = this.#spec;
    const inHours = (seconds: number): string =>
      formatHours(resource, (Math.max(0, seconds) * SECOND) / HOUR);
    const whole = ((hours[resource] ?? 0) * HOUR) / SECOND;
    const final = cost > whole;
    if (!final) this.#books.calendar.awaitRenewal(this.renewsAt);
    const write = (): string => {
      const rule = `Tenant ${this.#name} may use ${inHours(whole)} hours of ${resource} in a ${per}.`;
      if (cost === Infinity)
        return `${rule} Under a budget a group needs a time limit, so set berth.dev/time-limit.`;
      const wait = waiting
        ? ` Its producer's wait is ${inHours(waiting)} of that, which berth.dev/longest-wait can cut.`
        : "";
      if (final) return `${rule} This alone may take ${inHours(cost)}.${wait}`;
      return `${rule} It has ${inHours(left)} left beside what runs, and this may take ${inHours(cost)}.${wait} The budget renews at ${formatTime(this.renewsAt)}.`;
    };
    return {
      reason: "OverBudget",
      moreNodesHelp: false,
      resource,
      final,
      get message() {
        return write();
      },
    };
  }
}

/** Cores are counted in thousandths, and memory is told in GiB. */
function formatHours(name: string, hours: number): string {
  const [resource] = splitFlavor(name);
  const round = (value: number): number => Math.round(value * 100) / 100;
  if (resource === "memory") return `${round(hours / 2 ** 30)} GiB`;
  return `${round(resource === "cpu" ? hours / 1000 : hours)}`;
}
