import { isDeepStrictEqual } from "node:util";
import type { ClusterEvent, Workload } from "../../engine/ports/cluster.ts";
import type { OwnerWatcher } from "../cache/catalog.ts";
import type { Owned } from "../kinds/kind.ts";
import type { Kinds } from "../kinds/table.ts";
import { assemble } from "./assemble.ts";
import { type Address, type Entry, entryOf, type TemplateReader } from "./entry.ts";
import { OwnerTree } from "./tree.ts";

export type { TemplateReader };

/** Reports each workload and its changes. An object that another one has made, such as a JobSet's Job, counts toward that one. */
export class WorkloadFeed implements OwnerWatcher {
  /** The UIDs of the workloads whose controllers have yet to act on a suspension of Berth's. */
  readonly unsettled = new Set<string>();
  readonly #tree = new OwnerTree<Entry>();
  readonly #reported = new Map<string, Workload>();
  readonly #kinds: Kinds;
  readonly #report: (event: ClusterEvent) => void;
  readonly #readTemplate: TemplateReader;

  constructor(kinds: Kinds, report: (event: ClusterEvent) => void, readTemplate: TemplateReader) {
    this.#kinds = kinds;
    this.#report = report;
    this.#readTemplate = readTemplate;
  }

  put(kindId: string, object: Owned): void {
    const { uid, resourceVersion } = object.metadata;
    const kind = this.#kinds.withId(kindId);
    const before = this.#tree.get(uid);
    // An object that was fetched can be newer than what the watch then delivers.
    if (!kind || Number(resourceVersion) < (before?.version ?? 0)) return;
    const entry = entryOf(this.#kinds, kind, object, this.#readTemplate);
    this.#tree.put(entry);
    if (entry.unsettled) this.unsettled.add(uid);
    else this.unsettled.delete(uid);
    const related = before ? this.#tree.ancestorsOf(before) : this.#tree.childrenOf(entry);
    this.#publish([entry, ...related, ...this.#tree.ancestorsOf(entry)]);
  }

  remove(uid: string): void {
    const entry = this.#tree.get(uid);
    this.#tree.remove(uid);
    this.unsettled.delete(uid);
    if (entry) this.#publish([entry, ...this.#tree.ancestorsOf(entry)]);
  }

  unreadable(uid: string): void {
    this.#tree.markUnreadable(uid);
    this.#publish(this.#tree.childrenOf({ uid }));
  }

  addressOf(uid: string): Address | undefined {
    const entry = this.#tree.get(uid);
    if (!entry?.address.kind.leavesJobs) return entry?.address;
    const parts = this.#tree.childrenOf(entry).map(({ address }) => address);
    return { ...entry.address, jobs: parts.filter(({ kind }) => kind.id === "batch/v1 Job") };
  }

  #publish(changed: readonly Entry[]): void {
    for (const { uid } of new Set(changed)) {
      const entry = this.#tree.get(uid);
      const workload =
        entry && this.#tree.isRoot(entry) ? assemble(this.#tree, entry, this.#readTemplate) : undefined;
      if (isDeepStrictEqual(workload, this.#reported.get(uid))) continue;
      if (workload) this.#reported.set(uid, workload);
      else this.#reported.delete(uid);
      this.#report(workload ? { type: "workload", workload } : { type: "workloadGone", uid });
    }
  }
}
