import { SECOND } from "../core/base/duration.ts";
import { IMPLIED_CLAIM } from "../core/model/devices.ts";
import { matches } from "../core/model/labels.ts";
import type { NodeSpec, Pod } from "../core/model/specs.ts";
import type { Budget } from "../core/preempt/budgets.ts";
import type { Clock } from "../engine/ports/clock.ts";
import type {
  ClaimWrite,
  Cluster,
  ClusterEvent,
  ClusterPod,
  Coordination,
  EndCause,
  ResourceClaim,
  Trouble,
  Workload,
  WriteResult,
} from "../engine/ports/cluster.ts";
import type { Grant } from "../engine/ports/outside.ts";
import { MemoryClaims } from "./memory-claims.ts";

/** How a pod behaves on a node. */
export interface Script {
  /** Infinite to run until it is stopped. */
  readonly runMs: number;
  /** It exits with an error at the end of its run. */
  readonly fails?: boolean;
  readonly stopMs: number;
  /** Hears of its binding, and of why it ended or began to stop. */
  observe?(pod: ClusterPod, what: "bound" | Ending): void;
  /** What it does on its notice. Without this, it runs on until it is killed. */
  onNotice?(pod: ClusterPod): { readonly afterMs: number; readonly requeue: boolean } | undefined;
  /** Hears that a pod which was stopping has gone. */
  onGone?(): void;
}

/** What Berth can have a workload do. */
export interface Controller {
  /** False if it is not Berth's to suspend. */
  interrupt(): boolean;
  liftInterruption(): void;
  fail(): void;
  delete(): void;
  spare(pod: ClusterPod): void;
}

export type Ending = "succeeded" | "failed" | "evicted" | "expired" | "deleted";

export interface LivePod {
  pod: ClusterPod;
  version: number;
  /** What its binding told it. */
  grants: readonly Grant[];
  briefing?: Coordination;
  readonly script: Script;
}

const DONE: WriteResult = { result: "done" };
const REQUEUE: Trouble = { kind: "requeue", cause: "exited with 75" };

/** An API server and its kubelets, with the same preconditions on writes. */
export class MemoryCluster implements Cluster {
  readonly nodes = new Map<string, NodeSpec>();
  readonly workloads = new Map<string, Workload>();
  /** By the workload's UID. A workload with none cannot be suspended or ended. */
  readonly controllers = new Map<string, Controller>();
  /** The pods that have not ended, those that are stopping included. */
  readonly pods = new Map<string, LivePod>();
  readonly claims = new MemoryClaims((event) => this.#report(event));
  /** How long the controller takes to free the claims of a pod that has ended. */
  claimsLagMs = 0;
  /** The nodes with no kubelet to say that a pod has stopped, until they are ready again or removed. */
  readonly deadNodes = new Set<string>();
  /** False to delete each Job as it ends, as `ttlSecondsAfterFinished: 0` does, so that a long trace fits in memory. */
  keepsFinishedJobs = true;
  /** Plays an admission webhook: returns why a binding is refused. */
  admit: ((pod: ClusterPod, node: string) => string | undefined) | undefined;
  /** Says how the start of a pod that has just been bound goes wrong, if it does. */
  kubelet: ((pod: ClusterPod) => Trouble | "stalls" | undefined) | undefined;
  /** The pods that have ended and are still listed, by their controller's UID, or else their own. */
  readonly #ended = new Map<string, LivePod[]>();
  /** A real list is in order of name, so a node that comes back has its old place in it. */
  readonly #nodeOrder = new Set<string>();
  readonly #budgets = new Map<string, Budget>();
  readonly #watchers = new Set<(event: ClusterEvent) => void>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  setNode(spec: NodeSpec): void {
    const downSince = spec.down ? (this.nodes.get(spec.name)?.downSince ?? this.#clock.now()) : undefined;
    const node = downSince === spec.downSince ? spec : { ...spec, downSince };
    this.nodes.set(node.name, node);
    this.#nodeOrder.add(node.name);
    this.#report({ type: "node", name: node.name, node });
    if (!node.down && this.deadNodes.delete(node.name)) this.#confirmDeletions(node.name);
  }

  /** Its pods stay until someone ends them. */
  removeNode(name: string): void {
    this.nodes.delete(name);
    this.#report({ type: "node", name, node: undefined });
    if (this.deadNodes.delete(name)) this.#confirmDeletions(name);
  }

  setBudget(budget: Budget): void {
    const { namespace, name } = budget;
    this.#budgets.set(`${namespace}/${name}`, budget);
    this.#report({ type: "budget", namespace, name, budget });
  }

  setWorkload(workload: Workload): void {
    this.workloads.set(workload.uid, workload);
    this.#report({ type: "workload", workload });
  }

  /** Its pods that have ended go with it. The others stay until someone ends them. */
  removeWorkload(uid: string): void {
    this.controllers.delete(uid);
    if (this.workloads.delete(uid)) this.#report({ type: "workloadGone", uid });
    this.#removeEnded(uid);
  }

  create(stated: ClusterPod, script: Script): void {
    const pod = stated.role.claims ? { ...stated, resourceClaims: this.claims.makeFor(stated) } : stated;
    const live = { pod, version: 0, grants: [], script };
    this.pods.set(pod.uid, live);
    this.#write(live, pod);
    if (pod.node !== undefined) this.#run(live);
  }

  update(uid: string, changes: Partial<ClusterPod>): void {
    const live = this.pods.get(uid);
    if (live) this.#write(live, { ...live.pod, ...changes });
  }

  finish(uid: string, phase: "succeeded" | "failed", trouble?: Trouble): void {
    const live = this.pods.get(uid);
    if (!live || live.pod.goneBy !== undefined) return;
    this.pods.delete(uid);
    const owner = live.pod.marks?.workload?.uid ?? uid;
    const siblings = this.#ended.get(owner);
    if (siblings) siblings.push(live);
    else this.#ended.set(owner, [live]);
    this.#write(live, { ...live.pod, phase, trouble, endedAt: this.#clock.now() });
    this.#collectClaims(live.pod);
    live.script.observe?.(live.pod, phase);
  }

  /** A graceful deletion. A pod with no controller that has already ended goes at once. */
  stop(uid: string, why: "evicted" | "expired" | "deleted", stuckMs = 0): void {
    const live = this.pods.get(uid);
    if (!live) this.#removeEnded(uid);
    if (!live || live.pod.goneBy !== undefined) return;
    const goneBy = this.#clock.now() + (live.pod.node === undefined ? 0 : live.script.stopMs);
    this.#write(live, { ...live.pod, goneBy });
    this.#clock.at(goneBy + stuckMs, () => this.deadNodes.has(live.pod.node ?? "") || this.#remove(uid));
    live.script.observe?.(live.pod, why);
  }

  async watch(report: (event: ClusterEvent) => void, signal: AbortSignal): Promise<void> {
    report({ type: "installation", id: "memory" });
    for (const name of this.#nodeOrder)
      if (this.nodes.has(name)) report({ type: "node", name, node: this.nodes.get(name) });
    for (const budget of this.#budgets.values()) report({ type: "budget", ...budget, budget });
    for (const [uid, claim] of this.claims.all) report({ type: "resourceClaim", uid, claim });
    for (const workload of this.workloads.values()) report({ type: "workload", workload });
    for (const { pod, version } of [...this.#ended.values(), [...this.pods.values()]].flat())
      report({ type: "pod", pod, version: `${version}` });
    this.#watchers.add(report);
    signal.addEventListener("abort", () => this.#watchers.delete(report));
  }

  blindSince(): undefined {}

  async bind(
    { uid }: ClusterPod,
    version: string,
    node: string,
    grants: readonly Grant[],
    briefing?: Coordination,
    endsAt?: number,
  ): Promise<WriteResult> {
    const live = this.pods.get(uid);
    if (
      !live ||
      `${live.version}` !== version ||
      live.pod.node !== undefined ||
      live.pod.goneBy !== undefined ||
      live.pod.marks?.shared?.gated
    ) {
      return { result: "unknown", cause: "the pod has changed or gone" };
    }
    const cause = this.admit?.(live.pod, node);
    if (cause !== undefined) return { result: "refused", cause };
    const mishap = this.kubelet?.({ ...live.pod, node });
    live.grants = grants;
    if (grants.length > 0) {
      const leases = grants.flatMap(({ pool, lease: id, count }) => (id ? { pool, id, count } : []));
      live.pod = { ...live.pod, granted: { pools: grants.map(({ pool }) => pool), leases } };
    }
    live.briefing = briefing;
    this.#write(live, {
      ...live.pod,
      node,
      boundAt: this.#clock.now(),
      started: !mishap,
      endsAt: endsAt && Math.floor(endsAt / SECOND) * SECOND,
    });
    this.#run(live, mishap);
    return DONE;
  }

  async announce({ uid }: Pod, endsAt: number): Promise<WriteResult> {
    this.update(uid, { endsAt });
    return DONE;
  }

  async notify({ uid }: Pod, killAt: number, spared: boolean): Promise<WriteResult> {
    const live = this.pods.get(uid);
    if (!live || live.pod.goneBy !== undefined) return DONE;
    if (spared) this.#controllerOf(live.pod)?.spare(live.pod);
    this.#signal(live, killAt, spared ? "evicted" : "expired");
    return DONE;
  }

  /** A deletion with a grace period of Berth's choosing. It can only bring forward one that is under way. */
  #signal(live: LivePod, killAt: number, why: Ending): void {
    const { pod, script } = live;
    const now = this.#clock.now();
    const goneBy = Math.max(now, Math.min(killAt, pod.goneBy ?? Infinity));
    const exit = script.onNotice?.(pod);
    this.#write(live, { ...pod, goneBy, endsAt: Math.floor(goneBy / SECOND) * SECOND });
    this.#clock.at(Math.min(goneBy, now + (exit?.afterMs ?? Infinity)), () => {
      if (this.deadNodes.has(pod.node ?? "") || !this.pods.has(pod.uid)) return;
      if (exit?.requeue)
        this.#write(live, { ...live.pod, phase: "failed", trouble: REQUEUE, endedAt: this.#clock.now() });
      this.#remove(pod.uid);
    });
    if (pod.goneBy === undefined) script.observe?.(live.pod, why);
  }

  async ungate({ uid }: Pod): Promise<WriteResult> {
    const marks = this.pods.get(uid)?.pod.marks;
    if (marks?.shared?.gated)
      this.update(uid, { marks: { ...marks, shared: { ...marks.shared, gated: false } } });
    return DONE;
  }

  async fence({ uid }: ClusterPod, _claims?: unknown, version?: string): ReturnType<Cluster["fence"]> {
    const live = this.pods.get(uid);
    if (version !== undefined && version !== `${live?.version}`) return { result: "outdated" };
    if (live) this.#write(live, live.pod);
    if (live?.pod.node !== undefined) return { result: "bound" };
    if (live) this.claims.release(uid);
    const claims = new Map(live?.pod.resourceClaims);
    const implied = claims.get(IMPLIED_CLAIM);
    if (implied === undefined) return DONE;
    this.claims.remove(implied);
    claims.delete(IMPLIED_CLAIM);
    this.update(uid, { resourceClaims: claims });
    return DONE;
  }

  async allocate(
    { uid }: ClusterPod,
    version: string,
    node: string,
    writes: readonly ClaimWrite[],
  ): Promise<WriteResult> {
    const live = this.pods.get(uid);
    const makeImplied = (): ResourceClaim | undefined => {
      if (!live || `${live.version}` !== version) return undefined;
      const made = this.claims.make(live.pod);
      this.update(uid, { resourceClaims: new Map(live.pod.resourceClaims).set(IMPLIED_CLAIM, made) });
      return this.claims.all.get(made);
    };
    const written = writes.every((write) =>
      this.claims.write({ ...write, claim: write.claim ?? makeImplied() }, node),
    );
    // The controller drops a pod that has gone as soon as it sees it listed.
    for (const pod of writes.flatMap(({ pods }) => pods))
      if (!this.pods.has(pod.uid))
        for (const { claim } of writes) this.claims.drop(claim?.uid ?? "", pod.uid);
    return written ? DONE : { result: "unknown", cause: "a claim has changed or gone" };
  }

  async claim({ uid, volumes }: ClusterPod): Promise<WriteResult> {
    this.update(uid, { volumes: volumes && { ...volumes, open: [] } });
    return DONE;
  }

  async evict({ uid }: Pod, noticeMs?: number): Promise<WriteResult> {
    const live = this.pods.get(uid);
    if (!live || (live.pod.goneBy !== undefined && noticeMs === undefined)) return DONE;
    const { pod } = live;
    const budget = [...this.#budgets.values()].find(
      ({ namespace, selector }) => namespace === pod.namespace && matches(selector, pod.labels),
    );
    if (budget?.allowed === 0) return { result: "unknown", cause: "it would break a disruption budget" };
    if (budget) this.setBudget({ ...budget, allowed: budget.allowed - 1 });
    this.#controllerOf(pod)?.spare(pod);
    if (noticeMs === undefined) this.stop(uid, "evicted");
    else this.#signal(live, this.#clock.now() + noticeMs, "evicted");
    return DONE;
  }

  async delete({ uid }: Pod): Promise<WriteResult> {
    this.stop(uid, "expired");
    return DONE;
  }

  async forceDelete({ uid }: Pod): Promise<WriteResult> {
    if (this.pods.get(uid)?.pod.goneBy !== undefined) this.#remove(uid);
    return DONE;
  }

  /** Here a task is spared in the same instant as it exits, so no retry is lent ahead. */
  async recount(_pod: ClusterPod): Promise<WriteResult> {
    return DONE;
  }

  async spare(pod: ClusterPod): Promise<WriteResult> {
    this.#controllerOf(pod)?.spare(pod);
    return DONE;
  }

  async suspend({ uid }: Workload): Promise<WriteResult> {
    return this.controllers.get(uid)?.interrupt()
      ? DONE
      : { result: "refused", cause: "it is not Berth's to suspend" };
  }

  async resume({ uid }: Workload): Promise<WriteResult> {
    this.controllers.get(uid)?.liftInterruption();
    return DONE;
  }

  async end({ uid }: Workload, { reason }: EndCause): Promise<WriteResult> {
    this.controllers.get(uid)?.[reason === "Cancelled" ? "delete" : "fail"]();
    return DONE;
  }

  #controllerOf({ marks }: ClusterPod): Controller | undefined {
    return marks?.workload && this.controllers.get(marks.workload.uid);
  }

  #run({ pod, script }: LivePod, mishap?: Trouble | "stalls"): void {
    script.observe?.(pod, "bound");
    if (mishap && mishap !== "stalls")
      this.#clock.at(this.#clock.now(), () => this.finish(pod.uid, "failed", mishap));
    if (mishap || script.runMs === Infinity) return;
    this.#clock.at(this.#clock.now() + script.runMs, () =>
      this.finish(pod.uid, script.fails ? "failed" : "succeeded"),
    );
  }

  #confirmDeletions(node: string): void {
    for (const { pod } of [...this.pods.values()])
      if (pod.node === node && (pod.goneBy ?? Infinity) <= this.#clock.now()) this.#remove(pod.uid);
  }

  #remove(uid: string): void {
    const live = this.pods.get(uid);
    if (!live) return;
    this.pods.delete(uid);
    this.#report({ type: "podGone", uid });
    this.#collectClaims(live.pod);
    live.script.onGone?.();
  }

  #collectClaims({ uid, resourceClaims }: ClusterPod): void {
    if (!resourceClaims) return;
    if (this.claimsLagMs === 0) this.claims.collect(uid);
    else this.#clock.at(this.#clock.now() + this.claimsLagMs, () => this.claims.collect(uid));
  }

  #removeEnded(owner: string): void {
    const ended = this.#ended.get(owner) ?? [];
    this.#ended.delete(owner);
    for (const { pod } of ended) this.#report({ type: "podGone", uid: pod.uid });
  }

  #write(live: LivePod, pod: ClusterPod): void {
    live.pod = pod;
    this.#report({ type: "pod", pod, version: `${++live.version}` });
  }

  #report(event: ClusterEvent): void {
    for (const report of this.#watchers) report(event);
  }
}
