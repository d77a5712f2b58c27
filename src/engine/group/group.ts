import { largest } from "../../core/base/collections.ts";
import type { DemandSpec } from "../../core/match/demand.ts";
import { Demand } from "../../core/match/demand.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import type { Journal } from "../effects/journal.ts";
import type { OwnPod } from "../ports/cluster.ts";
import type { Progress } from "../ports/probe.ts";
import type { GroupRecord, WorkloadRecord } from "../ports/records.ts";
import type { GroupView, Notice } from "../ports/view.ts";
import { isPlaced, type Member } from "./member.ts";
import type { Attempt, Phase } from "./phase.ts";
import { canFollow, lastAttemptOf, stateOf } from "./phase.ts";
import type { RoomRequest } from "./request.ts";
import { emptyRequest, waitOf } from "./request.ts";
import { lingeringVerdictOf } from "./verdict.ts";

type Identity = Pick<GroupRecord, "id" | "namespace" | "name" | "lone" | "createdAt">;

/** What a group asks for. It follows the members until the group starts. */
export type GroupSpec = Pick<GroupRecord, "size" | "priority" | "requests" | "timeLimitMs">;

export type HistoryLine = Pick<Notice, "event" | "message" | "reason"> & Partial<Pick<Notice, "pod">>;

/** The group's facts that are stored and do not depend on its phase. */
type Facts = Pick<
  GroupRecord,
  | "name"
  | "workloads"
  | "sequence"
  | "queuedAt"
  | "tenant"
  | "attempt"
  | "prediction"
  | "reservedAt"
  | "suspendedBy"
  | "standby"
  | "lastExit"
  | "consumed"
  | "daily"
  | "badNodes"
  | "avoided"
  | "backoff"
  | "claimed"
  | "stages"
  | "limitChanges"
  | "after"
  | "submitter"
  | "nodes"
  | keyof GroupSpec
>;

const NO_FACTS: Omit<Facts, "name"> = {
  workloads: {},
  size: undefined,
  priority: 0,
  requests: {},
  timeLimitMs: undefined,
  sequence: undefined,
  queuedAt: undefined,
  tenant: undefined,
  attempt: 1,
  prediction: undefined,
  reservedAt: undefined,
  suspendedBy: undefined,
  standby: undefined,
  lastExit: undefined,
  consumed: {},
  daily: undefined,
  badNodes: [],
  avoided: [],
  backoff: undefined,
  claimed: undefined,
  stages: undefined,
  limitChanges: undefined,
  after: undefined,
  submitter: undefined,
  nodes: undefined,
};

/** One run of one workload, or of several that share a name. Every change that goes through it is stored. */
export class Group {
  readonly id: number;
  readonly namespace: string;
  readonly lone: boolean;
  readonly createdAt: number;
  /** By UID, in the order in which they were seen. */
  readonly members = new Map<string, Member>();
  /** An array's waiting pods that are too far back to be members yet, by UID. */
  backlog: Map<string, { readonly pod: OwnPod; readonly version: string }> | undefined;
  readonly request: RoomRequest<GroupDemand> = emptyRequest();
  /** It changes every few seconds, so it is stored only along with other changes. */
  progress: Progress | undefined;
  readonly #facts: Facts;
  readonly #journal: Journal;
  #phase: Phase;
  #parts: { readonly of: Facts["workloads"]; readonly list: readonly WorkloadRecord[] } | undefined;

  constructor(identity: Identity, journal: Journal, phase: Phase = { name: "provisional" }) {
    this.id = identity.id;
    this.namespace = identity.namespace;
    this.lone = identity.lone;
    this.createdAt = identity.createdAt;
    this.#facts = { name: identity.name, ...NO_FACTS };
    this.#journal = journal;
    this.#phase = phase;
  }

  static restore(record: GroupRecord, journal: Journal, phase: Phase): Group {
    const group = new Group(record, journal, phase);
    for (const key of Object.keys(NO_FACTS) as (keyof Facts)[])
      Object.assign(group.#facts, { [key]: record[key] });
    group.progress = record.progress;
    return group;
  }

  get facts(): Facts {
    return this.#facts;
  }

  get name(): string {
    return this.#facts.name;
  }

  /** Its workloads' parts in it. */
  get parts(): readonly WorkloadRecord[] {
    const { workloads } = this.#facts;
    if (this.#parts?.of !== workloads) this.#parts = { of: workloads, list: Object.values(workloads) };
    return this.#parts.list;
  }

  get phase(): Phase {
    return this.#phase;
  }

  /** The attempt that is under way, if the group has started. */
  get attempt(): Attempt | undefined {
    return "attempt" in this.#phase ? this.#phase.attempt : undefined;
  }

  /** Its outcome is settled, though its pods may still be stopping. */
  get over(): boolean {
    return "outcome" in this.#phase;
  }

  /** Its producer has been placed, and its consumers have not. */
  get onStandby(): boolean {
    return this.#facts.standby?.joined === false && this.attempt !== undefined;
  }

  /** Every change of phase is made here. */
  transition(to: Phase, now: number, line?: HistoryLine): void {
    if (!canFollow(this.#phase.name, to.name))
      throw new Error(`a group cannot go from ${this.#phase.name} to ${to.name}`);
    this.#phase = to;
    if (line) this.note(now, line);
    else this.save();
  }

  update(changes: Partial<Facts>): void {
    Object.assign(this.#facts, changes);
    this.save();
  }

  /** Adds a line to the group's history. */
  note(at: number, line: HistoryLine): void {
    const [member] = this.members.values();
    this.#journal.history.push({ groupId: this.id, at, ...line, pod: line.pod ?? member?.pod });
    this.save();
  }

  save(): void {
    this.#journal.groups.save(this.id, this);
    this.show();
  }

  /** Tells subscribers of a change that is not stored. */
  show(): void {
    this.#journal.shownGroups.add(this);
  }

  where<M extends Member>(test: (member: Member) => member is M): M[];
  where(test: (member: Member) => boolean): Member[];
  where(test: (member: Member) => boolean): Member[] {
    const found: Member[] = [];
    for (const member of this.members.values()) if (test(member)) found.push(member);
    return found;
  }

  record(): GroupRecord {
    const { id, namespace, lone, createdAt, phase, attempt, progress } = this;
    const { startedAt, succeeded } = lastAttemptOf(phase);
    // Field by field, since spreading the facts in costs several times the time and the memory.
    const facts = this.#facts;
    return {
      id,
      namespace,
      lone,
      createdAt,
      state: stateOf(phase),
      startedAt,
      succeeded,
      outcome: "outcome" in phase ? phase.outcome : undefined,
      endedAt: phase.name === "ended" ? phase.at : undefined,
      waitsUntil: phase.name === "provisional" ? phase.waitsUntil : attempt?.waitsUntil,
      lostAt: attempt?.lostAt,
      repairs: attempt?.repairs,
      noticeUntil: attempt?.noticeUntil,
      shieldedUntil: attempt?.shieldedUntil,
      preemptible: attempt?.owner.preemptible,
      progress,
      name: facts.name,
      workloads: facts.workloads,
      size: facts.size,
      priority: facts.priority,
      requests: facts.requests,
      timeLimitMs: facts.timeLimitMs,
      sequence: facts.sequence,
      queuedAt: facts.queuedAt,
      tenant: facts.tenant,
      attempt: facts.attempt,
      prediction: facts.prediction,
      reservedAt: facts.reservedAt,
      suspendedBy: facts.suspendedBy,
      standby: facts.standby,
      lastExit: facts.lastExit,
      consumed: facts.consumed,
      daily: facts.daily,
      badNodes: facts.badNodes,
      avoided: facts.avoided,
      backoff: facts.backoff,
      claimed: facts.claimed,
      stages: facts.stages,
      limitChanges: facts.limitChanges,
      after: facts.after,
      submitter: facts.submitter,
      nodes: facts.nodes,
    } satisfies Record<keyof GroupRecord, unknown>;
  }

  view(): GroupView {
    const { members, request } = this;
    const { size = 0 } = this.#facts;
    const placed = this.attempt ? this.where(isPlaced) : [];
    const optional = placed
      .filter(({ optionalOwner }) => optionalOwner)
      .slice(0, Math.max(0, placed.length - size));
    const asked = request.demands[0]?.spec.pods ?? [];
    const wanted = this.attempt
      ? largest(placed, ({ pod }) => pod.marks.spares)
      : asked.length - 1 - asked.findLastIndex(({ spare }) => !spare);
    const room = wanted ? [...(this.attempt?.spareOwner?.bookings ?? [])] : [];
    const lacksOnlySpares = !request.gate && asked[0]?.spare;
    // Added to the record, since a copy of it would cost more than all the rest.
    const view = this.record() as { -readonly [Field in keyof GroupView]: GroupView[Field] };
    view.pods = members.size + (this.backlog?.size ?? 0);
    view.placed = placed.length;
    view.endsAt = this.attempt?.noticeUntil ?? largest(placed, ({ placement }) => placement.deadline);
    view.spares = wanted ? { wanted, kept: room.filter(({ cause }) => cause === "spare").length } : undefined;
    view.wait = lacksOnlySpares ? undefined : waitOf(request);
    view.estimate = lacksOnlySpares ? undefined : request.estimate;
    view.optionalRequests =
      optional.length > 0 ? sumAmounts(optional.map(({ pod }) => pod.role.requests)) : undefined;
    view.outcome ??= lingeringVerdictOf(this);
    return view;
  }
}

export class GroupDemand extends Demand {
  readonly group: Group;

  constructor(group: Group, spec: DemandSpec) {
    super(spec);
    this.group = group;
  }
}
