import { SetMap } from "../../core/base/collections.ts";
import type { Journal } from "../effects/journal.ts";
import type { Workload } from "../ports/cluster.ts";
import type { GroupRecord } from "../ports/records.ts";
import type { EndedFilter } from "../ports/store.ts";
import type { Agenda } from "./agenda.ts";
import type { Group } from "./group.ts";
import type { Groups } from "./groups.ts";
import { isBound } from "./member.ts";
import { lastAttemptOf } from "./phase.ts";
import { isArray } from "./workloads.ts";

/** Of the runs of one name that are over, a dependant can mean only one of the last so many. */
const MOST_PAST_RUNS = 100;

/** All that goes, or went, by one name in one namespace. */
export interface Namesakes {
  readonly groups: ReadonlySet<Group>;
  readonly workloads: readonly Workload[];
  /** The groups that are over, the latest to end first. */
  readonly ended: GroupRecord[];
  /** The workloads that were deleted while the name was waited for. */
  readonly gone: { readonly workload: Workload; readonly at: number }[];
  /** Until the archive has answered, `ended` lacks the runs from before the name was waited for. */
  readonly complete: boolean;
}

type Past = Pick<Namesakes, "ended" | "gone"> & { complete: boolean };

/** Knows which groups wait for which names, and has them reviewed when a run of such a name changes. */
export class Dependants {
  readonly #groups: Groups;
  readonly #agenda: Agenda;
  readonly #journal: Journal;
  /** By `namespace/name`, like all else here. */
  readonly #waiting = new SetMap<string, Group>();
  readonly #awaited = new Map<Group, readonly string[]>();
  readonly #pasts = new Map<string, Past>();
  /** Kept only while somebody waits, so that a cluster without dependencies pays nothing. */
  #index: { groups: SetMap<string, Group>; workloads: SetMap<string, string> } | undefined;
  /** What each group's dependants last heard of it. */
  #told = new WeakMap<Group, string>();

  constructor(groups: Groups, agenda: Agenda, journal: Journal) {
    this.#groups = groups;
    this.#agenda = agenda;
    this.#journal = journal;
  }

  /** Sets the names that a group waits for. */
  await(group: Group, names: readonly string[]): void {
    const before = this.#awaited.get(group) ?? [];
    if (before.length + names.length === 0) return;
    const { namespace } = group;
    const addresses = names.map((name) => `${namespace}/${name}`);
    for (const address of before) this.#waiting.delete(address, group);
    for (const address of addresses) this.#waiting.add(address, group);
    for (const address of before) if (this.#waiting.get(address).size === 0) this.#pasts.delete(address);
    if (names.length > 0) this.#awaited.set(group, addresses);
    else this.#awaited.delete(group);
    if (this.#awaited.size === 0) this.#index = undefined;
    else if (!this.#index) this.#indexAll();
    for (const name of names) {
      if (this.#pasts.has(`${namespace}/${name}`)) continue;
      this.#pasts.set(`${namespace}/${name}`, { ended: [], gone: [], complete: false });
      this.#journal.lookups.push({ namespace, knownAs: name, limit: MOST_PAST_RUNS });
    }
  }

  isAwaited(group: Group): boolean {
    return addressesOf(group).some((address) => this.#waiting.get(address).size > 0);
  }

  /** For a name that is awaited. */
  named(namespace: string, name: string): Namesakes {
    const address = `${namespace}/${name}`;
    const groups = [...(this.#index?.groups.get(address) ?? [])];
    const uids = [...(this.#index?.workloads.get(address) ?? [])];
    return {
      groups: new Set(
        groups.filter((group) => group.phase.name !== "ended" && addressesOf(group).includes(address)),
      ),
      workloads: uids.flatMap((uid) => this.#groups.workload(uid) ?? []),
      ...(this.#pasts.get(address) ?? { ended: [], gone: [], complete: false }),
    };
  }

  /** Takes in the archive's answer. */
  recall({ namespace, knownAs }: EndedFilter, ended: readonly GroupRecord[]): void {
    const address = `${namespace}/${knownAs}`;
    const past = this.#pasts.get(address);
    if (!past) return;
    past.ended.push(...ended.filter(({ id }) => !past.ended.some((known) => known.id === id)));
    past.complete = true;
    this.#wake(address);
  }

  /** To be called whenever a group may have started or ended, or its start or end may have moved. */
  noteGroup(group: Group): void {
    if (!this.#index) return;
    const ended = group.phase.name === "ended";
    const addresses = addressesOf(group);
    for (const address of addresses) this.#index.groups[ended ? "delete" : "add"](address, group);
    const awaited = addresses.filter((address) => this.#pasts.has(address));
    if (awaited.length === 0) return;
    const { state, outcome, estimate, placed, endsAt, timeLimitMs, after } = group.view();
    const times = [estimate?.at, estimate?.assumed, group.request.dependencies?.depth, endsAt, timeLimitMs];
    const news = JSON.stringify([awaited, state, outcome, hasStarted(group), placed, times, after]);
    if (news === this.#told.get(group)) return;
    this.#told.set(group, news);
    for (const address of awaited) {
      const past = ended ? this.#pasts.get(address)?.ended : undefined;
      past?.unshift(group.record());
      past?.splice(MOST_PAST_RUNS);
      this.#wake(address);
    }
  }

  noteWorkload(workload: Workload): void {
    if (!this.#index) return;
    this.#index.workloads.add(addressOf(workload), workload.uid);
    this.#wake(addressOf(workload));
  }

  noteGone(workload: Workload | undefined, at: number): void {
    if (!workload || !this.#index) return;
    const address = addressOf(workload);
    this.#index.workloads.delete(address, workload.uid);
    const gone = this.#pasts.get(address)?.gone;
    gone?.unshift({ workload, at });
    gone?.splice(MOST_PAST_RUNS);
    this.#wake(address);
  }

  #indexAll(): void {
    const [groups, workloads] = [new SetMap<string, Group>(), new SetMap<string, string>()];
    for (const group of this.#groups.byId.values())
      for (const address of addressesOf(group)) groups.add(address, group);
    for (const workload of this.#groups.workloads()) workloads.add(addressOf(workload), workload.uid);
    this.#index = { groups, workloads };
    this.#told = new WeakMap();
  }

  #wake(address: string): void {
    for (const group of this.#waiting.get(address)) this.#agenda.add(group);
  }
}

/** It may since have gone back to the line. */
export function hasStarted(group: Group): boolean {
  const { state, startedAt } = lastAttemptOf(group.phase);
  if (hasRun(group.facts)) return true;
  // An array runs from when its first task is placed, which may never be bound.
  return (
    startedAt !== undefined && state !== "starting" && (!isArray(group) || group.where(isBound).length > 0)
  );
}

/** Some pod of it has run, in this attempt or an earlier one. */
export function hasRun({ consumed, lastExit }: Pick<GroupRecord, "consumed" | "lastExit">): boolean {
  return (consumed.pods ?? 0) > 0 && lastExit !== undefined;
}

/** A group goes by its own name, and by those of its workloads. */
export function namesOf({ name, facts }: Group): string[] {
  return [...new Set([name, ...Object.keys(facts.workloads).map(nameInKey)])];
}

function addressesOf(group: Group): string[] {
  return namesOf(group).map((name) => `${group.namespace}/${name}`);
}

function addressOf({ namespace, key }: Workload): string {
  return `${namespace}/${nameInKey(key)}`;
}

function nameInKey(key: string): string {
  return key.slice(key.indexOf("/") + 1);
}
