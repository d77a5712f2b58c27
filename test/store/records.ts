import type {
  Changes,
  GroupRecord,
  HistoryEntry,
  LeaseRecord,
  MemberRecord,
} from "../../src/engine/records.ts";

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
    owners: {},
    requests: {},
    timeLimitMs: undefined,
    createdAt: NOON,
    queuedAt: undefined,
    startedAt: undefined,
    endedAt: undefined,
    outcome: undefined,
    badNodes: [],
    ...fields,
  };
}

export function finished(id: number, endedAt: number, fields: Partial<GroupRecord> = {}): GroupRecord {
  return group(id, { state: "finished", outcome: "Succeeded", endedAt, ...fields });
}

export function member(uid: string, groupId: number, fields: Partial<MemberRecord> = {}): MemberRecord {
  return { uid, groupId, node: undefined, dismissed: false, ...fields };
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
    attributes: {},
    ...fields,
  };
}

export function entry(groupId: number, message: string): HistoryEntry {
  return { groupId, at: NOON, event: "Queued", message };
}

export function changes(some: Partial<Changes> = {}): Changes {
  return {
    groups: [],
    members: [],
    departed: [],
    leases: [],
    released: [],
    holds: [],
    lifted: [],
    history: [],
    ...some,
  };
}
