import { isDeepStrictEqual } from "node:util";
import { groupBy, SetMap, sum } from "../../core/base/collections.ts";
import { type Labels, labelOf } from "../../core/model/labels.ts";
import type { ClusterEvent, PodSetSpec, Workload } from "../../engine/ports/cluster.ts";
import type { OwnerWatcher } from "../cache/catalog.ts";
import type { Description, Owned, PodSetTemplate } from "../kinds/kind.ts";
import { controllerOf, isSeries, nameWithin } from "../kinds/kind.ts";
import { suspensionOf } from "../kinds/suspension.ts";
import type { Kinds, KnownKind } from "../kinds/table.ts";
import type { Owner } from "./owners.ts";
import { describeSafely, ownerOf, setLabelled } from "./owners.ts";

/** Reads a pod set's template as its pods will be read. */
export type TemplateReader = (
  set: PodSetTemplate,
  workload: Owner,
  namespace: string,
) => Pick<PodSetSpec, "marks" | "placeholder">;

/** Where an object is, and what kind it is of. */
export interface Address extends Pick<Workload, "uid" | "namespace"> {
  readonly name: string;
  readonly kind: KnownKind;
}

interface Entry {
  readonly version: number;
  /** As the object alone tells it. */
  readonly own: Workload;
  readonly address: Address;
  readonly labels: Labels;
  /** The labels by which the objects that make each pod set are known. */
  readonly setLabels: Owner["podSets"];
  /** What it is filed under among the children: its controller's UID, or else the name that one of its labels gives. */
  readonly parent: string | undefined;
  /** Only a wrapper and its parts keep these, since their templates are read together. */
  readonly wrapping?: { readonly owner: Owner; readonly description: Description };
}

/** Reports each workload and its changes. An object that another one has made, such as a JobSet's Job, counts toward that one. */
export class WorkloadFeed implements OwnerWatcher {
  readonly #entries = new Map<string, Entry>();
  readonly #children = new SetMap<string, string>();
  /** The UIDs of the workloads that labels can name, by that name. */
  readonly #named = new Map<string, string>();
  /** UIDs of controllers that cannot be read, so that the objects which they made stand for themselves. */
  readonly #unreadable = new Set<string>();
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
    const before = this.#entries.get(uid);
    // An object that was fetched can be newer than what the watch then delivers.
    if (!kind || Number(resourceVersion) < (before?.version ?? 0)) return;
    const entry = this.#read(kind, object);
    this.#unreadable.delete(uid);
    this.#entries.set(uid, entry);
    if (before?.parent !== entry.parent) this.#leaveParent(uid, before);
    if (entry.parent) this.#children.add(entry.parent, uid);
    if (kind.nameLabel) this.#named.set(nameOf(entry.address), uid);
    this.#publish(uid);
    if (!before) for (const child of this.#childrenOf(entry)) this.#publish(child.own.uid);
    this.#publishAbove(entry);
  }

  addressOf(uid: string): Address | undefined {
    return this.#entries.get(uid)?.address;
  }

  remove(uid: string): void {
    const entry = this.#entries.get(uid);
    this.#entries.delete(uid);
    this.#unreadable.delete(uid);
    if (entry && this.#named.get(nameOf(entry.address)) === uid) this.#named.delete(nameOf(entry.address));
    this.#publish(uid);
    this.#leaveParent(uid, entry);
  }

  unreadable(uid: string): void {
    this.#unreadable.add(uid);
    for (const child of this.#children.get(uid)) this.#publish(child);
  }

  #leaveParent(uid: string, entry: Entry | undefined): void {
    if (!entry?.parent) return;
    this.#children.delete(entry.parent, uid);
    this.#publishAbove(entry);
  }

  #parentOf({ parent }: Entry): Entry | undefined {
    return parent === undefined ? undefined : this.#entries.get(this.#named.get(parent) ?? parent);
  }

  #childrenOf({ own, address }: Entry): Entry[] {
    const uids = [
      ...this.#children.get(own.uid),
      ...(address.kind.nameLabel ? this.#children.get(nameOf(address)) : []),
    ];
    return uids.flatMap((uid) => this.#entries.get(uid) ?? []);
  }

  #publishAbove(entry: Entry): void {
    const above = new Set<Entry>();
    for (let some = this.#parentOf(entry); some && !above.has(some); some = this.#parentOf(some))
      above.add(some);
    for (const { own } of above) this.#publish(own.uid);
  }

  #read(kind: KnownKind, object: Owned): Entry {
    const { uid, name, namespace = "", resourceVersion, deletionTimestamp, labels = {} } = object.metadata;
    const description = describeSafely(this.#kinds, kind, object);
    const { podSets, size, needsPlaced, suspended = false, outcome, ...traits } = description;
    const owner = ownerOf(kind, object, description);
    const controller = controllerOf(object);
    const own: Workload = {
      uid,
      namespace,
      key: owner.key,
      createdAt: owner.createdAt ? Date.parse(owner.createdAt) : 0,
      series: controller && isSeries(controller) ? controller.uid : undefined,
      podSets: this.#specsOf(podSets, owner, namespace),
      service: kind.service,
      ...traits,
      ...(kind.suspension ? suspensionOf(kind.suspension, object) : { suspended }),
      outcome: outcome ?? (deletionTimestamp ? "Deleted" : undefined),
    };
    const master = controller && this.#kinds.of(controller);
    return {
      version: Number(resourceVersion),
      own,
      address: { uid, namespace, name, kind },
      labels,
      setLabels: owner.podSets,
      parent: master ? controller.uid : this.#namedIn(kind, object),
      wrapping: kind.wraps || master?.wraps ? { owner, description } : undefined,
    };
  }

  #namedIn(own: KnownKind, { metadata: { namespace = "", labels = {} } }: Owned): string | undefined {
    for (const kind of this.#kinds.all) {
      const name = kind.nameLabel && kind !== own && labelOf(labels, kind.nameLabel);
      if (name) return nameOf({ kind, namespace, name });
    }
    return undefined;
  }

  #specsOf(sets: readonly PodSetTemplate[], workload: Owner, namespace: string): PodSetSpec[] {
    return sets.map((set) => {
      const { template, labels, inherited, ...spec } = set;
      return { ...spec, ...this.#readTemplate(set, workload, namespace) };
    });
  }

  #publish(uid: string): void {
    const entry = this.#entries.get(uid);
    const workload = entry && this.#stands(entry) ? this.#workloadOf(entry) : undefined;
    if (isDeepStrictEqual(workload, this.#reported.get(uid))) return;
    if (workload) this.#reported.set(uid, workload);
    else this.#reported.delete(uid);
    this.#report(workload ? { type: "workload", workload } : { type: "workloadGone", uid });
  }

  /** A controller is waited for until it proves unreadable. A workload that a label names may not exist at all. */
  #stands(entry: Entry): boolean {
    const { parent } = entry;
    if (parent === undefined) return true;
    return parent.includes(" ") ? !this.#named.has(parent) : this.#unreadable.has(parent);
  }

  /** The objects that make a workload's pods tell how much of its work is done. */
  #workloadOf(entry: Entry): Workload {
    const { own, address, wrapping } = entry;
    const children = this.#childrenOf(entry);
    if (children.length === 0) return own;
    const podSets =
      wrapping && address.kind.wraps
        ? this.#specsOf(this.#templatesOf(entry), wrapping.owner, own.namespace)
        : this.#withSpent(entry, own.podSets);
    // What a wrapper's part needs in order to run again, the wrapper needs too.
    const fragile = address.kind.wraps && children.some((child) => child.own.revivedBy);
    return {
      ...own,
      podSets,
      children: children.map((child) => child.own.uid),
      begun: own.begun || children.some((child) => child.own.begun),
      ...(fragile && { revivedBy: "suspension" }),
    };
  }

  /** A wrapper's pod sets are those of the parts that exist, and else those that it describes itself. */
  #templatesOf(entry: Entry): PodSetTemplate[] {
    const stated = entry.wrapping?.description.podSets ?? [];
    const made = this.#childrenOf(entry).flatMap((child) =>
      this.#withSpent(child, child.wrapping?.description.podSets ?? []).map((set) => ({
        ...set,
        name: nameWithin(child.own.key, set.name),
        inherited: { ...child.wrapping?.owner.marks, ...set.inherited },
      })),
    );
    return [...new Map([...stated, ...made].map((set) => [set.name, set])).values()];
  }

  #withSpent<S extends Pick<PodSetSpec, "name" | "count" | "spent">>(
    entry: Entry,
    sets: readonly S[],
  ): readonly S[] {
    const spenders = this.#childrenOf(entry).filter(({ own }) => own.podSets.some(({ spent }) => spent > 0));
    const bySet = groupBy(spenders, ({ labels }) => setLabelled(entry.setLabels, labels)?.name);
    return sets.map((set) => {
      const made = bySet.get(set.name)?.flatMap((child) => child.own.podSets);
      return made
        ? {
            ...set,
            spent: Math.min(
              set.count,
              sum(made, ({ spent }) => spent),
            ),
          }
        : set;
    });
  }
}

function nameOf({ kind, namespace, name }: Omit<Address, "uid">): string {
  return `${kind.id} ${namespace}/${name}`;
}
