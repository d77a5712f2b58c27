import { groupBy } from "../../core/base/collections.ts";
import { Demand } from "../../core/match/demand.ts";
import { type Amounts, isDevice, sumAmounts } from "../../core/model/amounts.ts";
import { makeRole } from "../../core/model/specs.ts";
import type { Account } from "../../core/quota/account.ts";
import {
  type Assignment,
  type Booking,
  FIRM,
  isFirmlyBooked,
  makeOwner,
  type Owner,
  type Placement,
} from "../../core/timeline/booking.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { HoldView } from "../ports/capacity.ts";
import type { HoldRecord } from "../ports/records.ts";

export type HoldTerms = Omit<HoldRecord, "slots">;

/** Room that is kept for pods which do not exist yet. Until its start it is a reservation that never moves in time. */
export class Hold {
  terms: HoldTerms;
  state: HoldView["state"] = "scheduled";
  bookings: readonly Booking[] = [];
  readonly owner: Owner;
  readonly #timeline: Timeline;

  constructor(timeline: Timeline, terms: HoldTerms, account: Account | undefined) {
    this.owner = makeOwner({ priority: FIRM, sequence: 0, evictable: false, preemptible: false, account });
    this.#timeline = timeline;
    this.terms = terms;
  }

  get remaining(): Amounts {
    return sumAmounts(this.bookings.map(({ pod }) => pod.role.requests));
  }

  /** Its nodes are still open to it, and nothing has come to take its room. */
  isSound(now: number): boolean {
    const { present } = this.#timeline;
    return this.bookings.every(({ kind, pod, node, needs, start, end }) => {
      const free = (resource: number): number =>
        kind === "hold" && !isFirmlyBooked(node, end)
          ? present.free(node, resource)
          : this.#timeline.free(node, resource, Math.max(start, now), end);
      return (
        node.spec &&
        present.census(pod.role).allows(node) &&
        needs.every(({ resource }) => free(resource) >= 0)
      );
    });
  }

  /** Books it there, in place of where it was. */
  place(placement: Placement, now: number): void {
    const { startAt: start, until: end, timeLimitMs } = this.terms;
    const before = this.bookings;
    const kind = start > now ? "reservation" : "hold";
    const entry = {
      kind,
      owner: this.owner,
      start,
      end,
      assumed: timeLimitMs === undefined,
      leaving: false,
    } as const;
    // In this order, or a node that has gone would be retired while the hold still names it.
    this.bookings = placement.map(({ pod, node }) => this.#timeline.book({ ...entry, pod, node }));
    for (const booking of before) this.#timeline.release(booking);
    if (kind === "hold" && this.state === "scheduled") this.state = "held";
  }

  /** What it takes to place the rest of it anew, from `from`. */
  demand(from: number): Demand {
    const { until, topology, claimedPods } = this.terms;
    const pods = this.bookings.map(({ pod }) => pod);
    return new Demand({
      owner: this.owner,
      pods: pods.filter(({ role }) => !role.nodeRules.pool),
      pools: pods.filter(({ role }) => role.nodeRules.pool).map(({ role }) => role),
      durationMs: until - from,
      assumed: false,
      unlimited: false,
      beside: claimedPods > 0 ? this.bookings.map(({ node }) => node) : [],
      topology,
      preempts: false,
    });
  }

  /** What is left once these have had their part: from a slot just like them if there is one, else the nearest. */
  without(taken: Placement): Placement {
    const slots = this.bookings.map(({ pod, node }) => ({ pod, node, left: { ...pod.role.requests } }));
    const byNode = groupBy(slots, ({ node }) => node);
    const owed = taken.map(({ pod, node }) => ({ node, due: { ...pod.role.requests } }));
    for (const { node, due } of owed) {
      const twin = byNode
        .get(node)
        ?.find(({ left }) => Object.keys(left).every((name) => left[name] === due[name]));
      if (!twin) continue;
      pay(due, [twin]);
      // What its slot did not name comes from the free room, not from the other slots.
      for (const name in due) if (!isDevice(name)) due[name] = 0;
    }
    for (const { node, due } of owed) pay(due, byNode.get(node) ?? []);
    pay({ ...sumAmounts(owed.map(({ due }) => due)) }, slots);
    return slots.flatMap(({ pod, node, left }): Assignment[] => {
      const { key, nodeRulesKey, ...role } = pod.role;
      const asked = Object.keys(left).filter((name) => name !== "pods" && role.requests[name]! > 0);
      // Memory without its GPU is no use to anybody, while a GPU may yet find its cores.
      const vital = asked.some(isDevice) ? asked.filter(isDevice) : asked;
      if (vital.length === 0 ? left.pods === 0 : vital.some((name) => left[name] === 0)) return [];
      if (asked.every((name) => left[name] === role.requests[name])) return [{ pod, node }];
      const requests = { ...role.requests, ...Object.fromEntries(asked.map((name) => [name, left[name]!])) };
      return [{ pod: { ...pod, role: makeRole({ ...role, requests }) }, node }];
    });
  }

  record(): HoldRecord {
    const alike = groupBy(this.bookings, ({ pod }) => pod.role.key + JSON.stringify(pod.labels));
    const slots = Array.from(alike.values(), (some) => {
      const { key, nodeRulesKey, ...role } = some[0]!.pod.role;
      return { role, labels: some[0]!.pod.labels, nodes: some.map(({ node }) => node.name) };
    });
    return { ...this.terms, slots };
  }

  view(): HoldView {
    const { id, namespace, shape, startAt, expiresAt, timeLimitMs, claimedPods, groupId } = this.terms;
    const { state, remaining } = this;
    const nodes = [...new Set(this.bookings.map(({ node }) => node.name))].sort();
    return {
      id,
      namespace,
      shape,
      state,
      startAt,
      expiresAt,
      timeLimitMs,
      remaining,
      nodes,
      claimedPods,
      groupId,
    };
  }
}

/** Lowers both what is due and what the slots have left. */
function pay(due: Record<string, number>, slots: readonly { left: Record<string, number> }[]): void {
  for (const name in due) {
    for (const { left } of slots) {
      if (due[name] === 0) break;
      const part = Math.min(due[name]!, left[name] ?? 0);
      if (part === 0) continue;
      left[name]! -= part;
      due[name]! -= part;
    }
  }
}
