import { ensure, groupBy, sum } from "../base/collections.ts";
import type { ClaimAllocation, Constraint, Device, DeviceClaim } from "../model/devices.ts";
import { IMPLIED_CLAIM, MOST_PER_CLAIM } from "../model/devices.ts";
import { independentTurns, mostByCounters, type Turn } from "./bounds.ts";
import type { Candidate, ClaimOffer, Offer, RequestOffer } from "./offer.ts";
import { attributeOf } from "./selection.ts";
import type { Usage } from "./usage.ts";

/** Tenants write the claims, and some would take a search for ever. A step is a look at one device. */
export const MOST_SEARCH_STEPS = 50_000;
/** For each request that could use a device. It outweighs how well the device fits, and not what others would lose. */
const DEMAND_COST = 100;

/** Parts of devices that are added up in another order can differ by this much. */
const ROUNDING = 1e-9;

export const IN_USE = "some are in use or reserved";

/** One node's devices, as a search finds them. */
export interface Stock {
  readonly usage: Usage;
  /** How much of a class is free by count. Reservations that name no devices show only here. */
  free(className: string): number;
  /** The cheapest of the devices that would do is tried first. */
  cost(candidate: Candidate): number;
}

export interface Allocated {
  readonly allocations: readonly ClaimAllocation[];
  /** How many better alternatives its requests have had to pass over. */
  readonly concessions: number;
  readonly steps: number;
}

/** Finds devices for all of a pod's claims on one node, or says why there are none. The stock is left as it was. */
export function allocate(
  { claims, counters }: Pick<Offer, "claims" | "counters">,
  stock: Stock,
): Allocated | string {
  return new Allocator(claims, counters, stock).run();
}

/** Completes "3 nodes …". */
export function shortageOf({ name }: Pick<DeviceClaim, "name">, request: string, cause: string): string {
  const whose = name === IMPLIED_CLAIM ? `the request for ${request}` : `request ${request} of claim ${name}`;
  return `where ${whose} finds too few devices, as ${cause}`;
}

interface Choice extends Candidate {
  readonly claim: ClaimOffer;
  readonly offer: RequestOffer;
}

/** Depth first, since the best device for one request may be the only one for the next. */
class Allocator {
  readonly #claims: readonly ClaimOffer[];
  readonly #counters: Offer["counters"];
  readonly #stock: Stock;
  readonly #turns: readonly Turn[];
  readonly #offers: readonly RequestOffer[];
  readonly #chosen: Choice[] = [];
  readonly #parts = new Map<string, number>();
  /** By device: the requests that could use it. */
  #askers: Map<Device, RequestOffer[]> | undefined;
  readonly #traits = new Map<Device, string>();
  readonly #free = new Map<string, number>();
  #independent: ReadonlySet<number> | undefined;
  #concessions = 0;
  #stepsLeft = MOST_SEARCH_STEPS;
  #ended = false;
  /** The furthest request that has failed is the one to blame. */
  #failure = { turn: -1, text: "" };

  constructor(claims: readonly ClaimOffer[], counters: Offer["counters"], stock: Stock) {
    this.#claims = claims;
    this.#counters = counters;
    this.#stock = stock;
    this.#turns = claims.flatMap((claim) => claim.requests.map((alternatives) => ({ claim, alternatives })));
    this.#offers = this.#turns.flatMap(({ alternatives }) => alternatives);
  }

  run(): Allocated | string {
    if (!this.#serve(0)) return this.#failure.text;
    const byClaim = groupBy(this.#chosen, ({ claim }) => claim);
    const allocations = this.#claims.map((claim) => allocationOf(claim, byClaim.get(claim) ?? []));
    while (this.#chosen.length > 0) this.#undo();
    return { allocations, concessions: this.#concessions, steps: MOST_SEARCH_STEPS - this.#stepsLeft };
  }

  /** Serves this request and all after it, or takes nothing. */
  #serve(turn: number): boolean {
    const { claim, alternatives } = this.#turns[turn] ?? {};
    if (!claim || !alternatives) return true;
    const before = this.#chosen.filter((choice) => choice.claim === claim).length;
    for (const [i, offer] of alternatives.entries()) {
      const over = before + offer.count > MOST_PER_CLAIM;
      const lack = offer.lack ?? (over ? `a claim can have at most ${MOST_PER_CLAIM}` : undefined);
      if (lack) this.#blame(turn, claim, offer, lack, offer.broken);
      else if (this.#fill(turn, claim, offer, this.#cheapestFirst(offer), offer.count)) {
        this.#concessions += i;
        return true;
      }
      if (this.#ended) break;
    }
    if (turn > 0 && !this.#ended) {
      this.#independent ??= independentTurns(this.#turns);
      this.#ended = this.#independent.has(turn);
    }
    return false;
  }

  /** Takes `count` more from the candidates, in their order and none twice, and goes on to the next request. */
  #fill(
    turn: number,
    claim: ClaimOffer,
    offer: RequestOffer,
    rest: readonly Candidate[],
    count: number,
  ): boolean {
    if (count === 0) return this.#serve(turn + 1);
    this.#stepsLeft -= rest.length;
    if (this.#stepsLeft < 0) return this.#blame(turn, claim, offer, "the search gave up", true);
    let open = rest.filter((candidate) => this.#isFree(claim, candidate));
    // Once some are chosen, a constraint has had a say in which are left.
    if (open.length < count) return count === offer.count && this.#blame(turn, claim, offer, IN_USE);
    for (const constraint of offer.constraints) {
      open = this.#satisfying(constraint, open);
      const values = new Set(open.map((candidate) => comparedOf(candidate, constraint)));
      if ((constraint.distinct ? values.size : open.length) < count)
        return this.#blame(turn, claim, offer, breachOf(constraint));
    }

    const tried = new Set<string>();
    for (const [i, candidate] of open.entries()) {
      if (tried.size > 0 && tried.has(this.#likenessOf(candidate))) continue;
      this.#take({ ...candidate, claim, offer });
      if (this.#fill(turn, claim, offer, open.slice(i + 1), count - 1)) return true;
      this.#undo();
      if (this.#ended) return false;
      if (tried.size === 0 && count > 1 && !this.#mayHold(open, count)) break;
      tried.add(this.#likenessOf(candidate));
    }
    return this.#blame(turn, claim, offer, IN_USE);
  }

  /** Asked once the best way has failed, since it mostly does not. */
  #mayHold(open: readonly Candidate[], count: number): boolean {
    const parts = open.map(({ allocated }) => allocated.part).sort((a, b) => a - b);
    const least = sum(parts.slice(0, count), (part) => part);
    const className = open[0]?.allocated.class ?? "";
    if (least > 0 && (this.#parts.get(className) ?? 0) + least > this.#freeOf(className) + ROUNDING)
      return false;
    return mostByCounters(open, this.#stock.usage, this.#counters) >= count;
  }

  #freeOf(className: string): number {
    return this.#free.get(className) ?? ensure(this.#free, className, () => this.#stock.free(className));
  }

  /** A device that the pod's other requests could use is left for last, since the next such pod will need it too. */
  #cheapestFirst({ candidates }: RequestOffer): Candidate[] {
    const demandFor = ({ device }: Candidate): number =>
      this.#turns.length > 1 ? this.#askersOf(device).length : 0;
    return candidates
      .map((candidate) => ({
        candidate,
        cost: this.#stock.cost(candidate) + DEMAND_COST * demandFor(candidate),
      }))
      .sort((a, b) => a.cost - b.cost)
      .map(({ candidate }) => candidate);
  }

  #isFree(claim: ClaimOffer, { device, allocated }: Candidate): boolean {
    const { usage } = this.#stock;
    const part = (this.#parts.get(allocated.class) ?? 0) + allocated.part;
    const isOwn = (choice: Choice): boolean => choice.claim === claim && choice.device === device;
    return (
      usage.admits(allocated, device.capacity, this.#counters) &&
      (allocated.part === 0 || part <= this.#freeOf(allocated.class)) &&
      (device.shareable || !this.#chosen.some(isOwn))
    );
  }

  #satisfying(constraint: Constraint, candidates: readonly Candidate[]): Candidate[] {
    const bound = this.#chosen.filter(({ offer }) => offer.constraints.includes(constraint));
    const values = new Set(bound.map((choice) => comparedOf(choice, constraint)));
    return candidates.filter(
      (candidate) =>
        values.size === 0 || values.has(comparedOf(candidate, constraint)) !== !!constraint.distinct,
    );
  }

  /** Devices that no request tells apart are as good as each other, so only one of them is tried in each place. */
  #likenessOf(candidate: Candidate): string {
    const { device } = candidate;
    if (device.shareable || device.counters) return device.id;
    const traits = ensure(this.#traits, device, () =>
      JSON.stringify(
        this.#askersOf(device).map((offer) => [
          this.#offers.indexOf(offer),
          offer.constraints.map((it) => comparedOf(candidate, it)),
        ]),
      ),
    );
    return `${this.#stock.usage.holders(device)} ${traits}`;
  }

  #askersOf(device: Device): readonly RequestOffer[] {
    if (!this.#askers) {
      this.#askers = new Map();
      for (const offer of this.#offers)
        for (const candidate of offer.candidates)
          ensure(this.#askers, candidate.device, () => []).push(offer);
    }
    return this.#askers.get(device) ?? [];
  }

  #take(choice: Choice): void {
    this.#chosen.push(choice);
    this.#count(choice, 1);
  }

  #undo(): void {
    const choice = this.#chosen.pop();
    if (choice) this.#count(choice, -1);
  }

  #count({ allocated }: Choice, sign: 1 | -1): void {
    this.#stock.usage.add(allocated, sign);
    this.#parts.set(allocated.class, (this.#parts.get(allocated.class) ?? 0) + sign * allocated.part);
  }

  #blame(turn: number, { claim }: ClaimOffer, { request }: RequestOffer, cause: string, ends = false): false {
    if (ends || turn > this.#failure.turn)
      this.#failure = { turn, text: shortageOf(claim, request.name, cause) };
    this.#ended ||= ends;
    return false;
  }
}

function allocationOf({ claim }: ClaimOffer, chosen: readonly Choice[]): ClaimAllocation {
  const anywhere = chosen.every(({ device }) => device.reach);
  return {
    claim: claim.name,
    shared: claim.shared,
    devices: chosen.map(({ allocated }) => allocated),
    reach: anywhere ? [...new Set(chosen.flatMap(({ device }) => device.reach ?? []))] : undefined,
  };
}

function comparedOf({ device }: Candidate, { attribute }: Constraint): string {
  return attributeOf(device, attribute);
}

function breachOf({ attribute, distinct }: Constraint): string {
  return `too few that are free ${distinct ? "differ in" : "agree on"} ${attribute}`;
}
