import type { Amounts } from "../model/amounts.ts";
import { namesFlavor } from "../model/flavors.ts";
import type { Charge, Excess, Holder, QuotaRequest } from "./charge.ts";
import { addCharge } from "./charge.ts";
import { Guarantee } from "./guarantee.ts";
import { Limit } from "./limit.ts";
import type { Limited } from "./over-quota.ts";

export interface Quota extends Limited {
  /** Work within this goes first, and takes room back. A resource that is left out does not count. */
  readonly guaranteed: Amounts;
}

/** A bound on what is used over time, beside the limit on what is had at once. */
export interface Spending {
  readonly resources: readonly string[];
  charge(charge: Charge, sign: 1 | -1): void;
  excess(request: QuotaRequest): Excess | undefined;
}

export interface AccountTerms {
  readonly parent?: Account;
  readonly budget?: Spending;
  /** It is one of its parent's namespaces, which has an account only so that they can take turns. */
  readonly part?: boolean;
}

/** A node in the tree of tenants: what it and those below it have booked, against what they may have. */
export class Account {
  readonly quota: Quota;
  /** Itself, and then each of its ancestors. */
  readonly path: readonly Account[];
  /** Work is one tenant's own if this is the same. */
  readonly tenant: Account;
  /** By resource, and by `RESOURCE@FLAVOR`: all that takes room now. */
  readonly taken = new Map<string, number>();
  /** Rises whenever that changes. */
  version = 0;
  /** Missing unless it is guaranteed something. */
  readonly guarantee: Guarantee | undefined;
  /** It or an ancestor is guaranteed something. */
  readonly assured: boolean;
  /** What it may have depends on the flavor. */
  readonly flavored: boolean;
  /** Those along its path. */
  readonly #limits: readonly Limit[];
  readonly #budgets: readonly Spending[];
  readonly #budgetsFlavored: boolean;

  constructor(quota: Quota, { parent, budget, part }: AccountTerms = {}) {
    const assured = Object.values(quota.guaranteed).some((amount) => amount > 0);
    const capped = Object.keys(quota.limit);
    this.quota = quota;
    this.path = [this, ...(parent?.path ?? [])];
    this.tenant = part && parent ? parent : this;
    this.guarantee = assured ? new Guarantee(quota.guaranteed) : undefined;
    this.assured = assured || Boolean(parent?.assured);
    this.flavored = Boolean(parent?.flavored) || [...capped, ...(budget?.resources ?? [])].some(namesFlavor);
    this.#limits = [...(capped.length > 0 ? [new Limit(quota)] : []), ...(parent ? parent.#limits : [])];
    this.#budgets = [...(budget ? [budget] : []), ...(parent ? parent.#budgets : [])];
    this.#budgetsFlavored = this.#budgets.some(({ resources }) => resources.some(namesFlavor));
  }

  /** Nothing bounds what it may have. */
  get unbounded(): boolean {
    return this.#limits.length + this.#budgets.length === 0;
  }

  /** Rises whenever the guarantees on its path may cover other requests than before. */
  get rightsVersion(): number {
    let version = 0;
    for (const { guarantee } of this.path) version += guarantee?.version ?? 0;
    return version;
  }

  /** The quick answer for work that is far from every limit: the choice of flavor cannot matter to whether it is allowed. */
  isIndifferentTo(amounts: Amounts): boolean {
    for (const limit of this.#limits) if (!limit.hasSlackFor(amounts)) return false;
    return !this.#budgetsFlavored;
  }

  /** The amounts are allowed for any length of time, and on any flavor. */
  hasSlackFor(amounts: Amounts): boolean {
    return this.#budgets.length === 0 && this.isIndifferentTo(amounts);
  }

  /** The amounts alone pass a limit, at least on some flavor. */
  bars(amounts: Amounts): boolean {
    return this.#limits.some((limit) => limit.bars(amounts));
  }

  charge(charge: Charge, sign: 1 | -1): void {
    for (const account of charge.kind === "reservation" ? [] : this.path) {
      addCharge(account.taken, charge, sign);
      account.version++;
      account.guarantee?.charge(charge, sign);
    }
    for (const limit of this.#limits) limit.charge(charge, sign);
    for (const budget of this.#budgets) budget.charge(charge, sign);
  }

  /** Why the request would pass a limit or a budget, were it there from `from` to `until`. An instant costs no hours. */
  excess(
    request: QuotaRequest,
    now: number,
    from = now,
    until = request.clearUntil(from),
  ): Excess | undefined {
    let over = until > from ? this.overspend(request) : undefined;
    for (let i = 0; i < this.#limits.length && !over?.final; i++) {
      const past = this.#limits[i]?.excess(request, now, from, until);
      if (!over || past?.final) over = past;
    }
    return over;
  }

  overspend(request: QuotaRequest): Excess | undefined {
    let over: Excess | undefined;
    for (const budget of this.#budgets) over ??= budget.excess(request);
    return over;
  }

  /** Whether its limits would allow the request now, once these owners and the pods that are leaving had gone. */
  allowsWithout(
    victims: readonly (Holder & { account?: Account })[],
    request: QuotaRequest,
    now: number,
  ): boolean {
    const freedFrom = (limit: Limit): Charge[] =>
      victims.flatMap(({ account, bookings }) =>
        (account ? account.#limits : []).includes(limit) ? [...bookings] : [],
      );
    return (
      !this.overspend(request) &&
      this.#limits.every(
        (limit) => !limit.excess(request, now) || limit.allowsWithout(freedFrom(limit), request, now),
      )
    );
  }

  /** The first time after `after` at which the request is allowed, if all goes as planned. */
  nextAllowed(request: QuotaRequest, now: number, after: number): number | undefined {
    if (this.overspend(request)) return undefined;
    return this.#limits
      .flatMap((limit) => limit.changes())
      .sort((a, b) => a - b)
      .find((time) => time > after && time < Infinity && !this.excess(request, now, time));
  }

  /** Keeps quota for a request from those that are behind it, and returns the way to undo that. */
  reserve(request: QuotaRequest, start: number, end: number): () => void {
    const undoings = this.#limits.map((limit) => limit.reserve(request, start, end));
    return () => {
      for (const undo of undoings) undo();
    };
  }

  /** A request ahead of this one has reserved some of the resource. */
  isReservedAhead(request: QuotaRequest, resource: string): boolean {
    return this.#limits.some((limit) => limit.isReservedAhead(request, resource));
  }

  /** What the other has counts against a limit or a budget that this one is under too. */
  competesWith(other: Account | undefined): boolean {
    if (!other) return false;
    return (
      other.tenant === this.tenant ||
      this.#limits.some((limit) => other.#limits.includes(limit)) ||
      this.#budgets.some((budget) => other.#budgets.includes(budget))
    );
  }
}
