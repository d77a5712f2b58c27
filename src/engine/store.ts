import type { Changes, GroupRecord, GroupState, HistoryEntry, Stored } from "./records.ts";

export interface Store {
  /** Takes the next epoch, which deposes any earlier leader, and reads what that leader left. */
  lead(): Promise<Leadership>;
}

export interface Leadership {
  readonly stored: Stored;
  /** All or nothing. Rejects with `Deposed` once another has taken the lead, even if nothing has changed. */
  commit(changes: Changes): Promise<void>;
}

export class Deposed extends Error {
  constructor() {
    super("another Berth has taken over this database");
  }
}

/** The store's side for readers: what is no longer, or never was, in the engine's memory. */
export interface Archive {
  /** Groups that are over, the latest to end first. */
  ended(filter: {
    namespace?: string;
    name?: string;
    state?: GroupState;
    limit: number;
  }): Promise<GroupRecord[]>;
  /** A group's latest 100 entries, oldest first. */
  history(groupId: number): Promise<HistoryEntry[]>;
  /** Forgets groups that ended before a time, and history past each group's latest 100 entries. */
  prune(endedBefore: number): Promise<void>;
}
