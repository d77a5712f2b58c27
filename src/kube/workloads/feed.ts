import { isDeepStrictEqual } from "node:util";
import type { V1PodTemplateSpec } from "@kubernetes/client-node";
import { groupBy, SetMap } from "../../core/base/collections.ts";
import { type Labels, labelOf } from "../../core/model/labels.ts";
import type { ClusterEvent, Marks, PodSetSpec, Workload } from "../../engine/ports/cluster.ts";
import type { OwnerWatcher } from "../cache/catalog.ts";
import type { Wire } from "../objects/wire.ts";
import { isSeries, type Kind, kindIdOf, type PodSetTemplate, READ_KINDS } from "./kinds.ts";
import { marksOf } from "./marks.ts";
import { controllerOf, OWNERS, type Owned } from "./owners.ts";

/** Reads the marks that a template's pods will have. Gives nothing if they are not for Berth. */
export type TemplateReader = (
  template: Wire<V1PodTemplateSpec>,
  namespace: string,
  inherited: Labels,
) => Marks | undefined;

/** Where an object is, and what kind it is of. */
export interface Address extends Pick<Workload, "uid" | "namespace"> {
  readonly name: string;
  readonly kindId: string;
  readonly kind: Kind;
}

interface Entry {
  readonly version: number;
  /** As the object alone tells it. */
  readonly own: Workload;
  readonly address: Address;
  readonly labels: Labels;
  /** The UID of its controller, if that is of a kind that Berth reads. */
  readonly parent: string | undefined;
}

/** Reports each workload and its changes. An object that another one has made, such as a JobSet's Job, counts toward that one. */
export class WorkloadFeed implements OwnerWatcher {
  readonly #entries = new Map<string, Entry>();
  readonly #children = new SetMap<string, string>();
  /** UIDs of controllers that cannot be read, so that the objects which they made stand for themselves. */
  readonly #unreadable = new Set<string>();
  readonly #reported = new Map<string, Workload>();
  readonly #report: (event: ClusterEvent) => void;
  readonly #readTemplate: TemplateReader;

  constructor(report: (event: ClusterEvent) => void, readTemplate: TemplateReader) {
    this.#report = report;
    this.#readTemplate = readTemplate;
  }

  put(kindId: string, object: Owned): void {
    const { uid, resourceVersion } = object.metadata;
    const kind = READ_KINDS.get(kindId);
    const before = this.#entries.get(uid);
    // An object that was fetched can be newer than what the watch then delivers.
    if (!kind || Number(resourceVersion) < (before?.version ?? 0)) return;
    const entry = this.#read(kindId, kind, object);
    this.#unreadable.delete(uid);
    this.#entries.set(uid, entry);
    if (before?.parent !== entry.parent) this.#leaveParent(uid, before);
    if (entry.parent) this.#children.add(entry.parent, uid);
    this.#publish(uid);
    if (entry.parent) this.#publish(entry.parent);
  }

  addressOf(uid: string): Address | undefined {
    return this.#entries.get(uid)?.address;
  }

  remove(uid: string): void {
    const entry = this.#entries.get(uid);
    this.#entries.delete(uid);
    this.#unreadable.delete(uid);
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
    this.#publish(entry.parent);
  }

  #read(kindId: string, kind: Kind, object: Owned): Entry {
    const {
      uid,
      name,
      namespace = "",
      resourceVersion,
      creationTimestamp,
      deletionTimestamp,
      labels = {},
    } = object.metadata;
    const { podSets, begun, suspended = false, resumable, outcome } = kind.describe(object as never);
    const key = `${kindId.split(" ")[1]}/${name}`;
    const controller = controllerOf(object);
    const controllerKind = controller ? kindIdOf(controller) : "";
    const specOf = (set: PodSetTemplate): PodSetSpec => {
      const { template, inherited, ...spec } = set;
      const marks =
        template && this.#readTemplate(template, namespace, { ...marksOf(object.metadata), ...inherited });
      return { ...spec, marks: marks && { ...marks, workload: { uid, key, podSet: set.name } } };
    };
    const own: Workload = {
      uid,
      namespace,
      key,
      createdAt: creationTimestamp ? Date.parse(creationTimestamp) : 0,
      series: isSeries(controllerKind) ? controller?.uid : undefined,
      podSets: podSets.map(specOf),
      suspended,
      ...(resumable && { resumable }),
      begun,
      service: kind.service,
      outcome: outcome ?? (deletionTimestamp ? "Deleted" : undefined),
    };
    const parent = OWNERS.has(controllerKind) ? controller?.uid : undefined;
    const address = { uid, namespace, name, kindId, kind };
    return { version: Number(resourceVersion), own, address, labels, parent };
  }

  #publish(uid: string): void {
    const entry = this.#entries.get(uid);
    const stands = entry && (entry.parent === undefined || this.#unreadable.has(entry.parent));
    const workload = stands ? this.#withChildren(entry) : undefined;
    if (isDeepStrictEqual(workload, this.#reported.get(uid))) return;
    if (workload) this.#reported.set(uid, workload);
    else this.#reported.delete(uid);
    this.#report(workload ? { type: "workload", workload } : { type: "workloadGone", uid });
  }

  /** A pod set is due once its objects have been made, and those tell how much of its work is done. */
  #withChildren({ own, address }: Entry): Workload {
    const { podSetLabel } = address.kind;
    const uids = [...this.#children.get(own.uid)];
    if (!podSetLabel) return uids.length > 0 ? { ...own, children: uids } : own;
    const children = uids.flatMap((uid) => this.#entries.get(uid) ?? []);
    const bySet = groupBy(children, ({ labels }) => labelOf(labels, podSetLabel));
    const podSets = own.podSets.map((set) => {
      const made = bySet.get(set.name)?.flatMap((child) => child.own.podSets);
      return made ? { ...set, due: true, spent: made.reduce((sum, { spent }) => sum + spent, 0) } : set;
    });
    return { ...own, children: uids, podSets, begun: children.some((child) => child.own.begun) };
  }
}
