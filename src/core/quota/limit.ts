import { groupBy, sum } from "../base/collections.ts";
import { Track } from "../base/track.ts";
import type { Amounts } from "../model/amounts.ts";
import { splitFlavor } from "../model/flavors.ts";
import { overlaps } from "../model/span.ts";
import { addTo, amountIn, type Charge, type QuotaRequest } from "./charge.ts";
import { type Limited, OverQuota } from "./over-quota.ts";

/** A reservation that not every request has to respect. */
interface Conditional extends Charge {
  binds?(request: QuotaRequest): boolean;
}

interface Cap {
  readonly resource: string;
  /** The resource without its flavor. */
  readonly plain: string;
  readonly most: number;
  readonly planned: Track;
  /** If the pods with no limit do not end. */
  readonly atWorst: Track;
}

/** What a tenant has booked over time, against the most that it may have at once. */
export class Limit {
  readonly #quota: Limited;
  readonly #caps: readonly Cap[];
  /** By flavor: those that name it, or name none. */
  readonly #capsOn = new Map<string, readonly Cap[]>();
  readonly #capsOnAny: readonly Cap[];
  readonly #taken = new Map<string, number>();
  readonly #reserved = new Map<string, number>();
  readonly #leaving = new Set<Charge>();
  /** They are few, and are kept off the tracks. */
  readonly #conditional = new Set<Conditional>();
  /** Of each resource, the least that is left unbooked on any flavor. It is worked out when somebody asks. */
  #slack: { readonly plain: string; readonly amount: number }[] | undefined;

  constructor(quota: Limited) {
    this.#quota = quota;
    this.#caps = Object.entries(quota.limit).map(([resource, most]) => ({
      resource,
      plain: splitFlavor(resource)[0],
      most,
      planned: new Track(),
      atWorst: new Track(),
    }));
    const flavorOf = ({ resource }: Cap): string | undefined => splitFlavor(resource)[1];
    const capsOn = (flavor?: string): Cap[] =>
      this.#caps.filter((cap) => (flavorOf(cap) ?? flavor) === flavor);
    this.#capsOnAny = capsOn();
    for (const flavor of this.#caps.flatMap((cap) => flavorOf(cap) ?? []))
      this.#capsOn.set(flavor, capsOn(flavor));
  }

  charge(charge: Conditional, sign: 1 | -1): void {
    const { kind, start, end, unlimited, leaving, guardedFrom, binds } = charge;
    const later = kind === "reservation";
    const conditional = later && (guardedFrom !== undefined || binds !== undefined);
    this.#slack = undefined;
    if (conditional || leaving)
      (conditional ? this.#conditional : this.#leaving)[sign > 0 ? "add" : "delete"](charge);
    for (const { resource, planned, atWorst } of this.#caps) {
      const amount = sign * amountIn(charge, resource);
      addTo(later ? this.#reserved : this.#taken, resource, amount);
      if (conditional || amount === 0) continue;
      planned.add(later ? start : -Infinity, end, amount);
      atWorst.add(later ? start : -Infinity, unlimited && !later ? Infinity : end, amount);
    }
  }

  /** The amounts fit beside all that is booked, at any time and on any flavor. */
  hasSlackFor(amounts: Amounts): boolean {
    const leftOf = ({ resource, most }: Cap): number =>
      most - (this.#taken.get(resource) ?? 0) - (this.#reserved.get(resource) ?? 0);
    this.#slack ??= [...groupBy(this.#caps, ({ plain }) => plain)].map(([plain, caps]) => ({
      plain,
      amount: Math.max(0, Math.min(...caps.map(leftOf))),
    }));
    for (const { plain, amount } of this.#slack) if ((amounts[plain] ?? 0) > amount) return false;
    return true;
  }

  /** The amounts alone are too much, at least for some flavor. */
  bars(amounts: Amounts): boolean {
    return this.#caps.some(({ plain, most }) => (amounts[plain] ?? 0) > most);
  }

  /** Why the request would take the tenant past its limit, were it there from `from` to `until`. */
  excess(
    request: QuotaRequest,
    now: number,
    from = now,
    until = request.clearUntil(from),
  ): OverQuota | undefined {
    const { amounts, flavor } = request;
    for (const cap of flavor === undefined ? this.#caps : (this.#capsOn.get(flavor) ?? this.#capsOnAny)) {
      const { resource, most } = cap;
      const wanted = amounts[resource];
      if (!wanted) continue;
      const taken = this.#taken.get(resource) ?? 0;
      if (taken + (this.#reserved.get(resource) ?? 0) + wanted <= most) continue;
      const booked = from <= now && taken + wanted > most ? taken : this.#peak(cap, request, from, until);
      if (booked + wanted > most) return new OverQuota(this.#quota, resource, booked, wanted);
    }
    return undefined;
  }

  /** Whether the request would be within the limit now, once these and the pods that are leaving had gone. */
  allowsWithout(victims: Iterable<Charge>, request: QuotaRequest, now: number): boolean {
    const gone = [...new Set([...victims, ...this.#leaving])].filter(({ stuck }) => !stuck);
    const isPassed = ({ resource, most }: Cap, reserved: boolean): boolean => {
      const wanted = request.amounts[resource];
      if (!wanted) return false;
      const freed = sum(gone, (some) =>
        reserved || some.kind !== "reservation" ? amountIn(some, resource) : 0,
      );
      const booked = (this.#taken.get(resource) ?? 0) + (reserved ? (this.#reserved.get(resource) ?? 0) : 0);
      return booked - freed + wanted > most;
    };
    // Sums mostly settle it, and taking the victims off the tracks is dear.
    if (!this.#caps.some((cap) => isPassed(cap, true))) return true;
    if (this.#caps.some((cap) => isPassed(cap, false))) return false;
    for (const charge of gone) this.charge(charge, -1);
    const over = this.excess(request, now);
    for (const charge of gone) this.charge(charge, 1);
    return !over;
  }

  /** The times at which what is booked changes, if all goes as planned. */
  changes(): number[] {
    return [
      ...this.#caps.flatMap(({ planned }) => [...planned.times()]),
      ...Array.from(this.#conditional, ({ end }) => end),
    ];
  }

  /**
   * Keeps quota for a request from those that are behind it, and returns the way to undo that. Consumers on standby
   * may still take it, or their producer would keep its own quota for ever. So may a request that has evicted already,
   * and a peer whose guarantee has got it a reservation first, or the two would displace each other in every pass.
   */
  reserve(request: QuotaRequest, start: number, end: number): () => void {
    const { owner } = request.spec;
    const charge: Conditional = {
      kind: "reservation",
      owner,
      needs: Object.entries(request.amounts).map(([name, amount]) => ({ name, amount })),
      start,
      end,
      leaving: false,
      guardedFrom: this.#waitsForStuck(request) ? start : undefined,
      binds: ({ spec, verdict, entitled }) =>
        !spec.standby &&
        verdict?.type !== "preempt" &&
        !(entitled && verdict?.type === "reserve" && spec.owner.priority === owner.priority) &&
        (spec.owner.priority - owner.priority || owner.sequence - spec.owner.sequence) < 0,
    };
    this.charge(charge, 1);
    return () => this.charge(charge, -1);
  }

  /** A request ahead of this one has reserved some of the resource. */
  isReservedAhead(request: QuotaRequest, resource: string): boolean {
    for (const charge of this.#conditional)
      if (charge.binds?.(request) && amountIn(charge, resource) > 0) return true;
    return false;
  }

  #waitsForStuck({ amounts }: QuotaRequest): boolean {
    const stuck = [...this.#leaving].filter(({ stuck }) => stuck === "long");
    return this.#caps.some(
      ({ resource, most }) =>
        stuck.reduce((sum, some) => sum + amountIn(some, resource), amounts[resource] ?? 0) > most,
    );
  }

  /** Pods with no limit that are there at `from` are taken to stay, or a reservation could be passed for ever. */
  #peak({ resource, planned, atWorst }: Cap, request: QuotaRequest, from: number, until: number): number {
    const binding = [...this.#conditional].filter(
      (charge) => overlaps(charge, from, until) && (charge.binds?.(request) ?? true),
    );
    const changes = binding
      .flatMap(({ start, end }) => [start, end])
      .filter((time) => from < time && time < until);
    const times = [...new Set([from, ...changes])].sort((a, b) => a - b);
    let peak = 0;
    for (const [i, time] of times.entries()) {
      let booked = atWorst.peak(time, times[i + 1] ?? until);
      for (const charge of binding) if (overlaps(charge, time, time)) booked += amountIn(charge, resource);
      peak = Math.max(peak, booked);
    }
    return peak - (atWorst.peak(from, from) - planned.peak(from, from));
  }
}
