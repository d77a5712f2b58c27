import type {
  Changes,
  GroupRecord,
  HistoryEntry,
  HoldTerms,
  LeaseRecord,
  MemberRecord,
  ReservationRecord,
} from "../../src/engine/ports/records.ts";

export const NOON = Date.parse("2027-01-15T12:00:00Z");

export function group(id: number, fields: Partial<GroupRecord> = {}): GroupRecord {
  return {
    id,
    namespace: "vision",
    name: `train-${id}`,
    lone: false,
    state: "provisional",
    size: undefined,
    priority: 0,
    sequence: undefined,
    attempt: 1,
    succeeded: 0,
    workloads: {},
    requests: {},
    timeLimitMs: undefined,
    createdAt: NOON,
    queuedAt: undefined,
    startedAt: undefined,
    endedAt: undefined,
    outcome: undefined,
    badNodes: [],
    standby: undefined,
    tenant: undefined,
    suspendedBy: undefined,
    consumed: {},
    shieldedUntil: undefined,
    preemptible: undefined,
    stages: undefined,
    prediction: undefined,
    reservedAt: undefined,
    waitsUntil: undefined,
    lostAt: undefined,
    lastExit: undefined,
    avoided: [],
    backoff: undefined,
    claimed: undefined,
    repairs: undefined,
    progress: undefined,
    daily: undefined,
    after: undefined,
    submitter: undefined,
    nodes: undefined,
    noticeUntil: undefined,
    limitChanges: undefined,
    ...fields,
  };
}

export function finished(id: number, endedAt: number, fields: Partial<GroupRecord> = {}): GroupRecord {
  return group(id, { state: "finished", outcome: "Succeeded", endedAt, ...fields });
}

export function member(uid: string, groupId: number, fields: Partial<MemberRecord> = {}): MemberRecord {
  return {
    uid,
    groupId,
    node: undefined,
    devices: undefined,
    ordinal: 0,
    stopping: false,
    optional: false,
    deadline: undefined,
    statedLimitMs: undefined,
    usage: undefined,
    refusal: undefined,
    blindMs: undefined,
    pulling: undefined,
    goneBy: undefined,
    ...fields,
  };
}

export function lease(id: string, groupId: number, fields: Partial<LeaseRecord> = {}): LeaseRecord {
  return {
    id,
    pool: "matlab",
    count: 1,
    groupId,
    attempt: 1,
    namespace: "vision",
    state: "intended",
    since: NOON,
    attributes: {},
    users: undefined,
    ...fields,
  };
}

export function hold(
  id: string,
  fields: Partial<ReservationRecord> = {},
  terms: Partial<HoldTerms> = {},
): ReservationRecord {
  const role = { requests: { cpu: 1000, pods: 1 }, perpetual: false, nodeRules: {} };
  return {
    id,
    namespace: "vision",
    cause: "hold",
    slots: [{ role, labels: { app: "train" }, nodes: ["gpu-1", "gpu-1"] }],
    startAt: NOON,
    expiresAt: NOON + 60_000,
    until: NOON + 960_000,
    assumed: true,
    hold: { shape: "2×1", topology: { required: "rack" }, borrows: false, claimedPods: 0, ...terms },
    groupId: undefined,
    ...fields,
  };
}

export function entry(groupId: number, message: string): HistoryEntry {
  return { groupId, at: NOON, event: "Queued", message };
}

export function changes(some: Partial<Changes> = {}, deleted: Partial<Changes["deleted"]> = {}): Changes {
  return {
    groups: [],
    members: [],
    leases: [],
    reservations: [],
    figures: [],
    sightings: [],
    exclusions: [],
    deleted: { members: [], leases: [], reservations: [], ...deleted },
    usage: [],
    orders: [],
    history: [],
    pastPods: [],
    ...some,
  };
}
