import { ensure, groupBy, sum } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import type { Demand } from "../../core/match/demand.ts";
import { Matcher, type Slot } from "../../core/match/matcher.ts";
import { MisfitWait } from "../../core/match/misfit-wait.ts";
import { NODE_POLICIES } from "../../core/match/node-policy.ts";
import { selectorFor } from "../../core/model/labels.ts";
import { makeRole, type NodeSpec, type Pod } from "../../core/model/specs.ts";
import type { Effort } from "../../core/packing/backtrack.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import { MOST } from "../limits.ts";
import { MeteredTimeline } from "./metered-timeline.ts";
import { Need, NOBODY, podOf } from "./need.ts";
import { amountsOf, flavorsIn, type Report } from "./report.ts";

/** The label that gives a node of the model its flavor. No real one can have this key. */
const FLAVOR = "@flavor";
const PLENTY = 2 ** 31;
const NEEDS_PER_SWEEP = 256;
/** To add a node or a booking takes as long as this many steps. */
const STEPS_PER_ENTRY = 30;

/** Why a start cannot be told. */
export const TOO_LARGE = "too large";

interface Answers {
  /** Missing if the question was too large, which leaves the fit for the cluster to judge. */
  readonly demand: Demand | undefined;
  /** Why the job could never fit. */
  readonly never: string | undefined;
  /** Its earliest slot, as found at `from`. More bookings leave it the earliest, unless they are in its way. */
  found?: { readonly from: number; readonly slot: Slot | undefined };
  /** The search for that slot has run out of steps. */
  tooLarge?: boolean;
}

/** A cluster's report on a timeline of the hub's own, so that the scheduler's matcher can be asked about it. */
export class ClusterModel {
  readonly planned: boolean;
  readonly #report: Report;
  readonly #reportedAt: number;
  readonly #timeline: MeteredTimeline;
  readonly #matcher: Matcher;
  readonly #answers = new Map<string, Answers>();
  /** The room of each job that has been played out on the plan. */
  readonly #booked = new Map<object, Booking[]>();
  /** The jobs that are yet to be played out, in order. */
  readonly #coming = new Map<object, Need>();
  /** The plan is laid out only once somebody asks for a start. */
  #laidOut = false;
  /** The report's waiting jobs that are too far back ever to be played out. */
  readonly #beyond: number;
  /** What a look at one role costs, on all nodes together. */
  readonly #size: number;
  readonly #forecast: Effort = { stepsLeft: MOST.stepsPerForecast };
  #reportedBookings = 0;
  #forecastBookings = 0;
  #lastStart = 0;

  constructor(report: Report, reportedAt: number) {
    this.#report = report;
    this.#reportedAt = reportedAt;
    const { nodes = [], pools, waiting } = report;
    this.planned = [...nodes, ...pools].every(({ bookings }) => bookings && !isCrowded(bookings));
    const flavors = flavorsIn(nodes).map((name) => ({ name, selector: selectorFor({ [FLAVOR]: name }) }));
    this.#timeline = new MeteredTimeline({ levels: [], scope: [], flavors });
    this.#matcher = new Matcher(this.#timeline, NODE_POLICIES.pack);
    nodes.forEach(({ count, capacity, labels: own, flavor, taints }, set) => {
      const labels = flavor ? { ...own, [FLAVOR]: flavor } : own;
      const spec = { labels, taints, cordoned: false, capacity: { pods: PLENTY, ...amountsOf(capacity) } };
      for (let i = 0; i < count; i++) this.#add({ ...spec, name: `${set}/${i}` });
    });
    pools.forEach(({ name, type, total = PLENTY, attributes }, rank) => {
      const spec = {
        labels: { ...attributes, backend: name },
        taints: [],
        cordoned: false,
        pool: { type, rank },
      };
      this.#add({ ...spec, name: `pool/${rank}`, capacity: { [`berth.dev/${type}`]: total } });
    });
    for (const job of waiting.slice(0, MOST.forecastJobs)) this.expect(job, needOf(job));
    this.#beyond = Math.max(0, waiting.length - MOST.forecastJobs);
    const onNodes = sum(nodes, ({ count, taints }) => 1 + count * (1 + taints.length + flavors.length / 4));
    this.#size = onNodes + 8 * pools.length + report.omittedLabels.length;
  }

  /** What the report itself has cost so far, apart from the questions that jobs have asked. */
  get steps(): number {
    const { nodes = [], pools } = this.#report;
    const onNodes = sum(nodes, ({ count, capacity }) => count * (1 + Object.keys(capacity).length / 10));
    const entries = onNodes + pools.length + this.#reportedBookings;
    return STEPS_PER_ENTRY * entries + MOST.stepsPerForecast - this.#forecast.stepsLeft;
  }

  /** Why the job could not run on the cluster even with nothing else running, if that can be shown. */
  never(need: Need, effort: Effort): string | undefined {
    return this.#answersFor(need, effort).never;
  }

  /** When the job would start if it joined the line now. Nothing if permanent bookings are in its way. */
  start(need: Need, now: number, effort: Effort): number | undefined | typeof TOO_LARGE {
    this.#playOut(now);
    const slot = this.#slotFor(this.#answersFor(need, effort), now, effort);
    if (!slot || slot === TOO_LARGE) return slot;
    // The rest of a line that is too long to play out is taken to move as fast as its head.
    const rest = (this.#coming.size + this.#beyond) / Math.max(1, this.#booked.size);
    const behind = rest > 0 ? now + (this.#lastStart - now) * (1 + rest) : now;
    return Math.max(slot.at, behind, now);
  }

  /** Counts a job that is on its way, and which the report does not show. */
  expect(job: object, need: Need): void {
    this.#coming.set(job, need);
  }

  forget(job: object): void {
    for (const booking of this.#booked.get(job) ?? []) this.#timeline.release(booking);
    if (this.#booked.delete(job)) for (const answers of this.#answers.values()) answers.found = undefined;
    this.#coming.delete(job);
  }

  #add(spec: NodeSpec): void {
    this.#timeline.setNode(spec.name, spec);
  }

  #ask<T>(effort: Effort, question: () => T): T | undefined {
    const timeline = this.#timeline;
    return timeline.within(effort, MOST.stepsPerQuestion, () =>
      this.#matcher.placer.onBudget(timeline, question),
    );
  }

  #answersFor(need: Need, effort: Effort): Answers {
    const known = this.#answers.get(need.key);
    if (known) return known;
    if (this.#answers.size >= NEEDS_PER_SWEEP) {
      this.#answers.clear();
      this.#timeline.sweep();
    }
    const hadAllSteps = effort.stepsLeft >= MOST.stepsPerQuestion;
    const answers = this.#ask(effort, () => this.#judge(need));
    const unknown = { demand: undefined, never: undefined };
    // Another decision may have more steps left.
    if (answers || hadAllSteps) this.#answers.set(need.key, answers ?? unknown);
    return answers ?? unknown;
  }

  #judge(need: Need): Answers | undefined {
    this.#timeline.spend(need.stepsOn(this.#size));
    const demand = need.demandOn(this.#report);
    const match = this.#matcher.within(demand, this.#timeline.empty);
    if (match.kind === "fit") return { demand, never: undefined };
    if (match.kind === "undecided") return undefined;
    const type = match.kind === "room" ? match.role.nodeRules.pool : undefined;
    const never = type ? `No pool of type ${type} suits it.` : new MisfitWait(match, "empty").message;
    return { demand, never };
  }

  #slotFor(answers: Answers, now: number, effort: Effort): Slot | undefined | typeof TOO_LARGE {
    const { found, never, demand, tooLarge } = answers;
    if (never) return undefined;
    if (!demand || tooLarge) return TOO_LARGE;
    const outrun = found?.slot && found.slot.at < now && found.from + SECOND < now;
    if (found && !outrun) return found.slot;
    const hadAllSteps = effort.stepsLeft >= MOST.stepsPerQuestion;
    answers.found = this.#ask(effort, () => {
      // A sweep may follow every booking for each role.
      const bookings = this.#reportedBookings + this.#forecastBookings;
      this.#timeline.spend(demand.roles.length * bookings + demand.pods.length);
      const slot = this.#matcher.earliest(demand, now, Infinity);
      // A search that gave up has used all the steps, and shows nothing.
      if (!slot) this.#timeline.spend(1);
      return { from: now, slot };
    });
    answers.tooLarge = !answers.found && hadAllSteps;
    return answers.found ? answers.found.slot : TOO_LARGE;
  }

  #playOut(now: number): void {
    if (!this.#laidOut) this.#layOut();
    const effort = this.#forecast;
    for (const [job, need] of this.#coming) {
      if (this.#booked.size >= MOST.forecastJobs || effort.stepsLeft <= 0) return;
      const hadAllSteps = effort.stepsLeft >= MOST.stepsPerQuestion;
      const answers = this.#answersFor(need, effort);
      const slot = this.#slotFor(answers, now, effort);
      // One that is too large by itself is passed over. Otherwise the forecast ends here.
      if (slot === TOO_LARGE && !hadAllSteps) {
        effort.stepsLeft = 0;
        return;
      }
      this.#booked.set(job, typeof slot === "object" ? this.#book(answers.demand!, slot, now) : []);
      this.#coming.delete(job);
    }
  }

  #book(demand: Demand, { at, placement }: Slot, now: number): Booking[] {
    this.#forecast.stepsLeft -= STEPS_PER_ENTRY * placement.length;
    this.#forecastBookings += placement.length;
    this.#lastStart = Math.max(this.#lastStart, at);
    const taken = new Set(placement.map(({ node }) => node));
    for (const other of this.#answers.values()) {
      const slot = other.found?.slot;
      if (!slot || slot.at >= demand.clearUntil(at) || at >= other.demand!.clearUntil(slot.at)) continue;
      this.#forecast.stepsLeft -= slot.placement.length;
      if (slot.placement.some(({ node }) => taken.has(node))) other.found = undefined;
    }
    const kind = at > now ? "reservation" : "allocation";
    return placement.map((where) => this.#timeline.book(demand.booking(kind, where, at)));
  }

  #layOut(): void {
    this.#laidOut = true;
    const { nodes = [], pools } = this.#report;
    const all = [
      ...nodes.flatMap(({ bookings = [] }, set) => bookings.map((it) => [`${set}/${it.node}`, it] as const)),
      ...pools.flatMap(({ bookings }, rank) => bookings.map((it) => [`pool/${rank}`, it] as const)),
    ];
    this.#reportedBookings = all.length;
    const pods = new Map<string, Pod>();
    for (const [name, { requests, start = 0, end = Infinity }] of all) {
      if (start > 0 && end <= start) continue;
      this.#timeline.book({
        kind: start > 0 ? "reservation" : "allocation",
        pod: ensure(pods, JSON.stringify(requests), () =>
          podOf(makeRole({ requests: amountsOf(requests), perpetual: false, nodeRules: {} })),
        ),
        node: this.#timeline.graph.node(name),
        owner: NOBODY,
        start: this.#reportedAt + start * SECOND,
        end: this.#reportedAt + end * SECOND,
        assumed: false,
        leaving: false,
      });
    }
  }
}

function isCrowded(bookings: readonly { node: number }[]): boolean {
  if (bookings.length <= MOST.bookingsPerNode) return false;
  return [...groupBy(bookings, ({ node }) => node).values()].some(
    ({ length }) => length > MOST.bookingsPerNode,
  );
}

function needOf({ pods, requests, seconds }: Report["waiting"][number]): Need {
  const role = { requests: { ...amountsOf(requests), pods: 1 }, perpetual: false, nodeRules: {} };
  const roles = [{ count: pods, role, labels: {} }];
  return new Need({ name: "", roles, topology: {}, pools: {}, require: {} }, seconds && seconds * SECOND);
}
