import type {
  Changes,
  GroupRecord,
  HistoryEntry,
  MemberRecord,
  ReservationRecord,
} from "../../../engine/ports/records.ts";
import type { Sums } from "./amounts.ts";
import { add } from "./amounts.ts";
import type { PodLife, Run } from "./run.ts";
import type { Witness } from "./witness.ts";

/** What Berth has committed about one group. */
export interface Entry {
  record: GroupRecord;
  /** Every pod that has been one of its members. */
  readonly pods: Set<PodLife>;
  /** When a pod was first placed in each attempt. */
  readonly placedAt: Map<number, number>;
  /** When its outcome was first committed. */
  decidedAt?: number;
  /** When its latest attempt had notice of its time limit. */
  noticedAt?: number;
  /** When an attempt was last undone. */
  undoneAt?: number;
  /** Amounts times seconds, of the spares that it has had until they last changed. */
  readonly spared: Sums;
}

/** A time for which Berth was down or blind, or had dropped its state. */
export interface Outage {
  /** The last time up to which it could know that it had watched. */
  readonly watchedUntil: number;
  readonly from: number;
  /** When it read the cluster again. */
  until: number;
}

/** Reads each commit as the store takes it, so that one whose reply was lost is not missed. */
export class Books {
  readonly entries = new Map<number, Entry>();
  readonly outages: Outage[] = [];
  onJoin: (entry: Entry, run: Run) => void = () => {};
  onEnd: (entry: Entry) => void = () => {};
  onHistory: (entry: Entry, line: HistoryEntry) => void = () => {};
  /** Told of each commit before it is read. */
  onCommit: (changes: Changes) => void = () => {};
  /** By id. The published plan shows only room. */
  readonly reservations = new Map<string, ReservationRecord>();
  readonly #witness: Witness;
  readonly #first = new Map<Run, Entry>();
  readonly #latest = new Map<Run, Entry>();
  readonly #places = new Map<Entry, number>();
  #committedAt = -Infinity;

  constructor(witness: Witness) {
    this.#witness = witness;
  }

  /** Since when Berth has been up. Infinite while it is down. */
  get upSince(): number {
    return this.outages.at(-1)?.until ?? -Infinity;
  }

  /** The newest group that has had one of the run's pods. */
  entryOf(run: Run): Entry | undefined {
    return this.#latest.get(run);
  }

  firstEntryOf(run: Run): Entry | undefined {
    return this.#first.get(run);
  }

  /** The run of its first Job. A group that never had a pod has one too. */
  runOf({ record }: Pick<Entry, "record">): Run | undefined {
    return this.#witness.runOf(Object.values(record.workloads)[0]?.uid);
  }

  /** The outage that may have kept from Berth what happened at this time. */
  outageAround(time: number, lagMs: number): Outage | undefined {
    return this.outages.find(({ from, until }) => from - lagMs <= time && time <= until);
  }

  /** For how much of the time since then Berth has been up and watching. */
  watchedMs(since: number): number {
    const now = this.#witness.now();
    const blindMs = ({ from, until }: Outage): number =>
      Math.max(0, Math.min(until, now) - Math.max(from, since));
    return this.outages.reduce((ms, outage) => ms - blindMs(outage), now - since);
  }

  /** The best place in line that its group has had, so that a place that is wrongly lost still counts. */
  placeOf(run: Run): number | undefined {
    const entry = this.#latest.get(run);
    return entry && this.#places.get(entry);
  }

  /** The groups that have their tenant's quota reserved from before that time. */
  quotaReservedBefore(time: number): Entry[] {
    return [...this.reservations.values()].flatMap(
      ({ cause, groupId = 0, startAt }) =>
        (cause === "quota" && startAt < time && this.entries.get(groupId)) || [],
    );
  }

  /** A crash leaves the time of the last heartbeat, and a failed commit only that of the commit before. */
  down(cause: "crash" | "commit" | "blackout"): void {
    const from = this.#witness.now();
    const watchedUntil = cause === "commit" ? this.#committedAt : from;
    // A term whose first commit fails has stored nothing of what it read, so the outage goes on.
    const last = this.outages.at(-1);
    if (last?.until === from && this.#committedAt < from) last.until = Infinity;
    if (this.upSince !== Infinity) this.outages.push({ watchedUntil, from, until: Infinity });
  }

  up(): void {
    const outage = this.outages.at(-1);
    if (outage?.until === Infinity) outage.until = this.#witness.now();
  }

  acknowledged(): void {
    this.#committedAt = this.#witness.now();
  }

  read(changes: Changes): void {
    const { groups, members, reservations, deleted, history } = changes;
    this.onCommit(changes);
    const entries = groups.map((record) => this.#readGroup(record));
    for (const id of deleted.reservations) this.#readReservation(id, undefined);
    for (const some of reservations) this.#readReservation(some.id, some);
    for (const member of members) this.#readMember(member);
    for (const line of history) {
      const { groupId, event } = line;
      const entry = this.entries.get(groupId);
      if (entry && (event === "Preempted" || event === "Requeued")) entry.undoneAt = this.#witness.now();
      if (entry?.record.sequence !== undefined && line.message.includes("has asked at its notice"))
        this.#places.set(entry, entry.record.sequence);
      if (entry) this.onHistory(entry, line);
    }
    for (const entry of entries) if (entry.record.endedAt !== undefined) this.onEnd(entry);
  }

  #readReservation(id: string, record: ReservationRecord | undefined): void {
    const [before, now] = [this.reservations.get(id), this.#witness.now()];
    const entry = before?.cause === "spare" ? this.entries.get(before.groupId ?? 0) : undefined;
    if (before && entry)
      add(entry.spared, amountsIn(before), ((record?.startAt ?? now) - before.startAt) / 1000);
    if (record) this.reservations.set(id, record);
    else this.reservations.delete(id);
  }

  #readGroup(record: GroupRecord): Entry {
    const entry: Entry = this.entries.get(record.id) ?? {
      record,
      pods: new Set(),
      placedAt: new Map(),
      spared: {},
    };
    this.entries.set(record.id, entry);
    if (record.attempt !== entry.record.attempt) entry.noticedAt = undefined;
    if (record.noticeUntil !== undefined) entry.noticedAt ??= this.#witness.now();
    entry.record = record;
    const run = this.runOf(entry);
    if (run?.job.autostart && !this.#latest.has(run)) this.#latest.set(run, entry);
    if (run?.awaiting && record.after?.every(({ met }) => met)) {
      run.awaiting = false;
      run.changedAt = this.#witness.now();
    }
    if (record.outcome !== undefined) entry.decidedAt ??= this.#witness.now();
    if (record.sequence !== undefined)
      this.#places.set(entry, Math.min(record.sequence, this.#places.get(entry) ?? Infinity));
    return entry;
  }

  #readMember({ uid, groupId, node, stopping }: MemberRecord): void {
    const [pod, entry, now] = [this.#witness.pods.get(uid), this.entries.get(groupId), this.#witness.now()];
    if (!pod || !entry) return;
    const { run } = pod;
    if (!entry.pods.has(pod)) {
      if (this.#latest.get(run) !== entry) this.onJoin(entry, run);
      entry.pods.add(pod);
      this.#latest.set(run, entry);
      if (!this.#first.has(run)) this.#first.set(run, entry);
    }
    if (node !== undefined && !stopping && !entry.placedAt.has(entry.record.attempt))
      entry.placedAt.set(entry.record.attempt, now);
    if (node !== undefined) pod.placedAt ??= now;
    pod.dismissed = stopping;
    if (run.waiting.has(pod) && pod.placedOn !== node) {
      pod.placedOn = node;
      run.changedAt = now;
      run.measure();
    }
  }
}

export function amountsIn({ slots }: ReservationRecord): Sums {
  return slots.reduce((sums, { role, nodes }) => add(sums, role.requests, nodes.length), {});
}
