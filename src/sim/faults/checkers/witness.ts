import type { ClusterEvent, ClusterPod } from "../../../engine/ports/cluster.ts";
import type { Ending, MemoryCluster } from "../../memory-cluster.ts";
import { add, FLAVOR, onFlavors, type Sums } from "./amounts.ts";
import type { PodLife, Run } from "./run.ts";

export interface NodeUse {
  readonly used: Sums;
  /** How many of its pods need the host port. */
  locks: number;
  /** When the node itself last changed, or will stop being left out by the prologue. */
  changedAt: number;
  flavor?: string;
}

/** Watches the cluster with no delay and no gap, and remembers what really happened. */
export class Witness {
  readonly cluster: MemoryCluster;
  readonly now: () => number;
  readonly runs: Run[] = [];
  /** The runs that have a pod that has not ended, or wait without pods. */
  readonly present = new Set<Run>();
  readonly pods = new Map<string, PodLife>();
  /** The pods that have left their nodes, in that order. */
  readonly departures: PodLife[] = [];
  /** When something last happened that was not Berth's doing. */
  stirredAt = -Infinity;
  /** Told of each change to a run's pods or Jobs, with the pod if it has just been bound. */
  onChange: (run: Run, bound?: PodLife) => void = () => {};
  /** Told of each pod that Berth deletes. */
  onExpiry: (pod: PodLife) => void = () => {};
  readonly #runOf = new Map<string, Run>();
  readonly #nodes = new Map<string, NodeUse>();

  constructor(cluster: MemoryCluster, now: () => number) {
    this.cluster = cluster;
    this.now = now;
    void cluster.watch((event) => this.#see(event), new AbortController().signal);
  }

  add(run: Run): void {
    this.runs.push(run);
    this.stirredAt = this.now();
  }

  /** The run's start time has come. */
  open(run: Run): void {
    run.early = false;
    run.changedAt = this.stirredAt = this.now();
  }

  /** To be called before the Job is created. */
  expect(run: Run, jobUid: string): void {
    this.#runOf.set(jobUid, run);
  }

  runOf(jobUid: string | undefined): Run | undefined {
    return jobUid === undefined ? undefined : this.#runOf.get(jobUid);
  }

  /** The API server does not say who ended a pod, so the pod's script does. */
  hear(podUid: string, ending: Ending): void {
    const pod = this.pods.get(podUid);
    if (!pod) return;
    pod.ending = ending;
    pod.endingAt = this.now();
    if (pod.stay && ending !== "succeeded") pod.run.lostAt = this.now();
    // Kubernetes evicts the pods of a node that has died or been removed.
    const { nodes, deadNodes } = this.cluster;
    const node = pod.stay?.node;
    const byBerth = ending === "evicted" && (!node || (nodes.has(node) && !deadNodes.has(node)));
    if (!byBerth) this.stirredAt = this.now();
    const { failures } = pod.run;
    if (ending !== "succeeded" && !byBerth && pod.run.overAt === undefined)
      failures.set(pod.jobUid, (failures.get(pod.jobUid) ?? 0) + 1);
    if (ending === "expired") this.onExpiry(pod);
  }

  node(name: string): NodeUse {
    const use = this.#nodes.get(name) ?? { used: {}, locks: 0, changedAt: -Infinity };
    this.#nodes.set(name, use);
    return use;
  }

  #see(event: ClusterEvent): void {
    if (event.type === "pod") this.#seePod(event.pod);
    else if (event.type === "podGone") this.#seeRemoval(event.uid);
    else if (event.type === "workload") this.#seeJob(event.workload.uid, false);
    else if (event.type === "workloadGone") this.#seeJob(event.uid, true);
    else if (event.type === "node") {
      const node = this.node(event.name);
      node.changedAt = Math.max(node.changedAt, this.now());
      if (event.node) node.flavor = event.node.labels[FLAVOR];
      this.stirredAt = this.now();
    }
  }

  #seeJob(uid: string, gone: boolean): void {
    const run = this.#runOf.get(uid);
    if (!run) return;
    if (run.verdict) run.verdictAt ??= this.now();
    if (gone) run.deletedAt ??= this.now();
    this.#changed(run);
  }

  #seePod(seen: ClusterPod): void {
    const pod = this.pods.get(seen.uid) ?? this.#meet(seen);
    if (!pod) return;
    const { run } = pod;
    pod.endsAt = seen.endsAt;
    if (seen.phase !== "live") this.#leave(pod);
    else if (seen.goneBy !== undefined) {
      this.#stopWaiting(pod);
      if (run.running.delete(pod)) run.stopping.add(pod);
      this.#changed(run);
    } else if (seen.node !== undefined && !pod.stay) {
      this.#stopWaiting(pod);
      pod.stay = { node: seen.node, flavor: this.node(seen.node).flavor, from: this.now() };
      if (run.running.size === 0 && run.begunAt <= run.lostAt) run.begunAt = this.now();
      run.running.add(pod);
      this.#charge(pod, seen.node, 1);
      this.#changed(run, pod);
    }
  }

  #meet({ uid, name, role, marks, rank }: ClusterPod): PodLife | undefined {
    const jobUid = marks?.workload?.uid;
    const run = this.runOf(jobUid);
    if (!run || jobUid === undefined) return undefined;
    const runMs = this.cluster.pods.get(uid)?.script.runMs ?? Infinity;
    const locks = (role.podRules?.locks.length ?? 0) > 0;
    const pod: PodLife = {
      uid,
      name,
      run,
      jobUid,
      requests: role.requests,
      locks,
      slice: run.sliceOf(rank?.index),
      runMs,
      produces: marks?.shared?.probed ?? false,
      createdAt: this.now(),
    };
    this.pods.set(uid, pod);
    run.waiting.add(pod);
    this.#changed(run);
    return pod;
  }

  #seeRemoval(uid: string): void {
    const pod = this.pods.get(uid);
    if (!pod) return;
    pod.removedAt = this.now();
    this.#leave(pod);
  }

  #leave(pod: PodLife): void {
    const { run, stay } = pod;
    if (stay?.until !== undefined) return;
    this.#stopWaiting(pod);
    if (stay) {
      stay.until = this.now();
      run.running.delete(pod);
      run.stopping.delete(pod);
      this.#charge(pod, stay.node, -1);
      this.departures.push(pod);
    }
    this.#changed(run);
  }

  #stopWaiting(pod: PodLife): void {
    pod.placedOn = undefined;
    if (pod.run.waiting.delete(pod)) pod.run.waitedAt = this.now();
  }

  #charge({ run, requests, locks }: PodLife, node: string, sign: 1 | -1): void {
    const use = this.node(node);
    add(use.used, requests, sign);
    add(run.used, use.flavor ? onFlavors(requests, use.flavor) : requests, sign);
    if (locks) use.locks += sign;
  }

  #changed(run: Run, bound?: PodLife): void {
    run.changedAt = this.now();
    run.measure();
    if (run.waiting.size + run.running.size + run.stopping.size > 0 || run.dormant) this.present.add(run);
    else this.present.delete(run);
    this.onChange(run, bound);
  }
}
