import type { Changes, GroupRecord, GroupState, HistoryEntry, Outcome, Stored } from "./records.ts";

export interface Store {
  /** Takes the next epoch, which ends any earlier term, and reads what that left. May reject with `Deposed`. */
  lead(): Promise<Leadership>;
}

export interface Leadership extends Pick<Archive, "ended"> {
  readonly stored: Stored;
  /** All or nothing. Rejects with `Deposed` once another has taken the lead, even if nothing has changed. */
  commit(changes: Changes): Promise<void>;
}

export class Deposed extends Error {
  constructor() {
    super("another Berth has taken over this database");
  }
}

/** A place in the order in which groups ended. */
export interface Bookmark {
  readonly endedAt: number;
  readonly id: number;
}

export interface Search {
  /** Each must occur, in any case, in the group's `searchedText`, its pods' and nodes' names, or its history. */
  readonly words: readonly string[];
  /** Ends a search whose answer nobody waits for. */
  readonly signal?: AbortSignal;
}

export interface EndedFilter {
  readonly id?: number;
  readonly namespace?: string;
  readonly name?: string;
  /** The group's name, or that of one of its workloads. */
  readonly knownAs?: string;
  readonly state?: GroupState;
  /** Any of these. */
  readonly tenants?: readonly string[];
  /** Those that ended at `since` or later, and before `until`. */
  readonly since?: number;
  readonly until?: number;
  readonly search?: Search;
  /** The last of the page before. */
  readonly after?: Bookmark;
  readonly limit: number;
}

export type EndedGroup = GroupRecord & { readonly endedAt: number; readonly outcome: Outcome };

/** The store's side for readers: what is no longer, or never was, in the engine's memory. */
export interface Archive {
  /** Groups that are over, the latest to end first. */
  ended(filter: EndedFilter): Promise<EndedGroup[]>;
  /** A group's latest 100 entries, oldest first. */
  history(groupId: number): Promise<HistoryEntry[]>;
  /** Which of the words occur in the history or the past pods of these live groups. */
  mentions(groupIds: readonly number[], search: Search): Promise<{ groupId: number; word: string }[]>;
  /** Forgets groups that ended before a time, and history past each group's latest 100 entries. */
  prune(endedBefore: number): Promise<void>;
}
