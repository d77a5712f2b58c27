import { ensure } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import type { Demand } from "../../core/match/demand.ts";
import { Matcher, type Slot } from "../../core/match/matcher.ts";
import { MisfitWait } from "../../core/match/misfit-wait.ts";
import { NODE_POLICIES } from "../../core/match/node-policy.ts";
import { selectorFor } from "../../core/model/labels.ts";
import { makeRole, type NodeSpec, type Pod } from "../../core/model/specs.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import { Timeline } from "../../core/timeline/timeline.ts";
import { MOST } from "../limits.ts";
import { Need, NOBODY, podOf } from "./need.ts";
import { amountsOf, flavorsIn, type Report } from "./report.ts";

/** The label that gives a node of the model its flavor. No real one can have this key. */
const FLAVOR = "@flavor";
const PLENTY = 2 ** 31;
const NEEDS_PER_SWEEP = 256;
/** Booking a queue takes time by the pod, and a report can claim any number. */
const MOST_FORECAST_PODS = 100_000;

interface Answers {
  readonly demand: Demand;
  /** Why the job could never fit. */
  readonly never: string | undefined;
  /** Its earliest slot, as found at `from`. More bookings leave it the earliest, unless they are in its way. */
  found?: { readonly from: number; readonly slot: Slot | undefined };
}

/** A cluster's report on a timeline of the hub's own, so that the scheduler's matcher can be asked about it. */
export class ClusterModel {
  readonly planned: boolean;
  readonly #report: Report;
  readonly #reportedAt: number;
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #answers = new Map<string, Answers>();
  /** The room of each job that has been played out on the plan. */
  readonly #booked = new Map<object, Booking[]>();
  /** The jobs that are yet to be played out, in order. */
  readonly #coming = new Map<object, Need>();
  /** The plan is laid out only once somebody asks for a start. */
  #laidOut = false;
  #pods = 0;
  #lastStart = 0;

  constructor(report: Report, reportedAt: number) {
    this.#report = report;
    this.#reportedAt = reportedAt;
    const { nodes = [], pools, waiting } = report;
    this.planned = nodes.every(({ bookings }) => bookings);
    const flavors = flavorsIn(nodes).map((name) => ({ name, selector: selectorFor({ [FLAVOR]: name }) }));
    this.#timeline = new Timeline({ levels: [], scope: [], flavors });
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
    for (const job of waiting) this.expect(job, needOf(job));
  }

  /** Why the job could not run on the cluster even with nothing else running, if it could not. */
  never(need: Need): string | undefined {
    return this.#answersFor(need).never;
  }

  /** When the job would start if it joined the line now. Nothing if permanent bookings are in its way. */
  start(need: Need, now: number): number | undefined {
    this.#playOut(now);
    const slot = this.#slotFor(this.#answersFor(need), now);
    if (!slot) return undefined;
    // The rest of a line that is too long to play out is taken to move as fast as its head.
    const rest = this.#coming.size / Math.max(1, this.#booked.size);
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

  #answersFor(need: Need): Answers {
    return ensure(this.#answers, need.key, () => {
      if (this.#answers.size >= NEEDS_PER_SWEEP) {
        this.#answers.clear();
        this.#timeline.sweep();
      }
      const demand = need.demandOn(this.#report);
      const match = this.#matcher.within(demand, this.#timeline.empty);
      if (match.kind === "fit") return { demand, never: undefined };
      const type = match.kind === "room" ? match.role.nodeRules.pool : undefined;
      const never = type ? `No pool of type ${type} suits it.` : new MisfitWait(match, "empty").message;
      return { demand, never };
    });
  }

  #slotFor(answers: Answers, now: number): Slot | undefined {
    const { found, never, demand } = answers;
    const outrun = found?.slot && found.slot.at < now && found.from + SECOND < now;
    if (found && !outrun) return found.slot;
    const slot = never ? undefined : this.#matcher.earliest(demand, now, Infinity);
    answers.found = { from: now, slot };
    return slot;
  }

  #playOut(now: number): void {
    if (!this.#laidOut) this.#layOut();
    for (const [job, need] of this.#coming) {
      if (this.#booked.size >= MOST.forecastJobs || this.#pods >= MOST_FORECAST_PODS) return;
      const answers = this.#answersFor(need);
      const slot = this.#slotFor(answers, now);
      this.#booked.set(job, slot ? this.#book(answers.demand, slot, now) : []);
      this.#coming.delete(job);
    }
  }

  #book(demand: Demand, { at, placement }: Slot, now: number): Booking[] {
    this.#pods += placement.length;
    this.#lastStart = Math.max(this.#lastStart, at);
    const taken = new Set(placement.map(({ node }) => node));
    for (const other of this.#answers.values()) {
      const slot = other.found?.slot;
      const overlaps = slot && slot.at < demand.clearUntil(at) && at < other.demand.clearUntil(slot.at);
      if (overlaps && slot.placement.some(({ node }) => taken.has(node))) other.found = undefined;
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

function needOf({ pods, requests, seconds }: Report["waiting"][number]): Need {
  const role = { requests: { ...amountsOf(requests), pods: 1 }, perpetual: false, nodeRules: {} };
  const roles = [{ count: Math.min(pods, MOST_FORECAST_PODS), role, labels: {} }];
  return new Need({ name: "", roles, topology: {}, pools: {}, require: {} }, seconds && seconds * SECOND);
}
