import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { SECOND } from "../core/base/duration.ts";
import type { Pod } from "../core/model/specs.ts";
import type {
  Cluster,
  ClusterPod,
  Coordination,
  EndCause,
  ResourceClaim,
  Workload,
  WriteResult,
} from "../engine/ports/cluster.ts";
import type { Grant } from "../engine/ports/outside.ts";
import { hasStatus } from "./client/api-error.ts";
import type { KubeClient } from "./client/client.ts";
import { attempt, FENCE, isGone, isOutdated, podPath } from "./client/writes.ts";
import { ClusterReader } from "./cluster-reader.ts";
import { allocateClaims, type TranslatedWrite } from "./devices/allocate.ts";
import { ClaimReleaser } from "./devices/release.ts";
import { BUILT_IN_KINDS } from "./kinds/table.ts";
import { GATE } from "./marks/coordination.ts";
import type { FluenceRoles } from "./marks/fluence.ts";
import type { KubePod } from "./objects/wire.ts";
import { bindPod } from "./pods/binding.ts";
import { briefingAnnotations } from "./pods/briefing.ts";
import { endAnnotations, graceUntil, killTimeOf, NOTIFIED } from "./pods/ending.ts";
import type { TranslatedPod } from "./pods/pod.ts";
import { STATUS_ANNOTATION } from "./status/condition.ts";
import type { Report } from "./translators.ts";
import { settleClaims } from "./volumes/claim-binding.ts";
import { WorkloadWriter } from "./workloads/writer.ts";

const REMINDER_INTERVAL_MS = 30 * SECOND;

/** The engine's cluster, on a Kubernetes API server. This adds the writes to its reader. */
export class KubeCluster extends ClusterReader implements Cluster {
  /** Told how each binding went, and how long it took. */
  onBinding: ((outcome: WriteResult, tookMs: number) => void) | undefined;
  readonly #client: KubeClient;
  readonly #fluenceRoles: FluenceRoles | undefined;
  readonly #writer: WorkloadWriter;
  readonly #releaser: ClaimReleaser;
  /** An eviction that is tried again does not spare its pod again. */
  readonly #spared = new WeakSet<Pod>();

  constructor(
    client: KubeClient,
    schedulerNames: readonly string[],
    log: Logger,
    fluenceRoles?: FluenceRoles,
    kinds = BUILT_IN_KINDS,
  ) {
    super(client, schedulerNames, log, kinds);
    this.#client = client;
    this.#fluenceRoles = fluenceRoles;
    this.#releaser = new ClaimReleaser(client);
    this.#writer = new WorkloadWriter(
      client,
      (uid) => this.addressOf(uid),
      (message) => this.warn(message),
      (pod) => this.mayBeUnseen(pod),
    );
  }

  override watch(report: Report, signal: AbortSignal): Promise<void> {
    const reminders = setInterval(() => {
      for (const uid of this.unsettledWorkloads) void this.#writer.remind(uid);
    }, REMINDER_INTERVAL_MS).unref();
    signal.addEventListener("abort", () => clearInterval(reminders), { once: true });
    return super.watch(report, signal);
  }

  async bind(
    pod: TranslatedPod,
    version: string,
    node: string,
    grants: readonly Grant[],
    briefing?: Coordination,
    endsAt?: number,
  ): Promise<WriteResult> {
    const status = this.told.has(pod.uid) && { [STATUS_ANNOTATION]: `Placed on ${node}.` };
    const annotations = {
      ...briefingAnnotations(pod, grants, briefing, this.#fluenceRoles),
      ...endAnnotations(pod, endsAt),
      ...status,
    };
    const began = performance.now();
    const outcome = await attempt(bindPod(this.#client, pod, version, node, annotations));
    this.onBinding?.(outcome, performance.now() - began);
    return outcome;
  }

  announce(pod: ClusterPod, endsAt: number): Promise<WriteResult> {
    return this.#logged("announce the end of", pod, this.#writeEnd(pod, endsAt));
  }

  async notify(pod: TranslatedPod, killAt: number, spared: boolean): Promise<WriteResult> {
    const prepared = await (spared ? this.#excuse(pod) : this.#writer.awaitExit(pod));
    if (prepared.result === "unknown") return prepared;
    const options = { gracePeriodSeconds: graceUntil(killAt, Date.now()), preconditions: { uid: pod.uid } };
    return this.#logged("give notice to", pod, this.#client.delete(podPath(pod), options));
  }

  ungate(pod: ClusterPod): Promise<WriteResult> {
    const patch = {
      metadata: { uid: pod.uid },
      spec: { schedulingGates: [{ name: GATE, $patch: "delete" }] },
    };
    return this.#logged("open the gate of", pod, this.#client.patch(podPath(pod), patch, "strategic"));
  }

  async fence(
    pod: ClusterPod,
    claims: readonly ResourceClaim[] = [],
    version?: string,
  ): ReturnType<Cluster["fence"]> {
    // Through the status, so that Berth needs no right to change pods, and a webhook on them cannot refuse.
    const patch = {
      metadata: { uid: pod.uid, resourceVersion: version, annotations: { [FENCE]: randomUUID() } },
    };
    const patched = this.#client.patch<KubePod>(`${podPath(pod)}/status`, patch);
    // The claims of a pod that has gone keep their devices for a while, and only the watch can tell for how long.
    const hasChanged = (error: unknown): boolean => isOutdated(error) || hasStatus(error, 404);
    if (version !== undefined && (await patched.then(() => false, hasChanged))) return { result: "outdated" };
    const outcome = await this.#logged(`withdraw the binding of`, pod, patched);
    const fenced = await patched.catch(() => undefined);
    if (!fenced) return outcome;
    if (fenced.spec.nodeName) return { result: "bound" };
    return this.#logged(
      "give back the devices of",
      pod,
      this.#releaser.release(
        fenced,
        claims.map(({ name }) => name),
      ),
    );
  }

  claim(
    _pod: ClusterPod,
    node: string,
    volumes: ReadonlyMap<string, string | undefined>,
  ): Promise<WriteResult> {
    return settleClaims(this.#client, node, volumes);
  }

  async allocate(
    pod: ClusterPod,
    version: string,
    node: string,
    claims: readonly TranslatedWrite[],
  ): Promise<WriteResult> {
    // After an outage, Kubernetes can make a pod's claim twice, and an earlier write may have been for the other one.
    const named = new Set(pod.resourceClaims?.values());
    const own = pod.role.claims ? this.generatedClaims.get(pod.uid) : undefined;
    const duplicates = [...(own ?? [])].flatMap(([name, uid]) => (named.has(uid) ? [] : name));
    const released = await attempt(this.#releaser.releaseDuplicates(pod, duplicates));
    if (released.result !== "done") return released;
    return allocateClaims({ client: this.#client, lookup: this.lookup, node }, pod, version, claims);
  }

  async evict(pod: TranslatedPod, noticeMs?: number): Promise<WriteResult> {
    const gracePeriodSeconds = noticeMs === undefined ? undefined : graceUntil(noticeMs, 0);
    if (gracePeriodSeconds !== undefined) {
      const told = await this.#logged("announce the end of", pod, this.#forewarn(pod, gracePeriodSeconds));
      if (told.result === "unknown") return told;
    }
    const spared = this.#spared.has(pod) ? undefined : await this.spare(pod);
    if (spared?.result === "unknown") return spared;
    this.#spared.add(pod);
    const { name, namespace, uid } = pod;
    const eviction = {
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name, namespace },
      deleteOptions: { gracePeriodSeconds, preconditions: { uid } },
    };
    return this.#logged("evict", pod, this.#client.post(`${podPath(pod)}/eviction`, eviction));
  }

  delete(pod: Pod): Promise<WriteResult> {
    return this.#logged(
      "delete",
      pod,
      this.#client.delete(podPath(pod), { preconditions: { uid: pod.uid } }),
    );
  }

  /** A Job's finalizer would keep the pod, and it would hold up its replacement as before. */
  async forceDelete(pod: TranslatedPod): Promise<WriteResult> {
    const untracked = await this.#writer.untrack(pod);
    if (untracked.result === "unknown") return untracked;
    const options = { gracePeriodSeconds: 0, preconditions: { uid: pod.uid } };
    return this.#logged("force the deletion of", pod, this.#client.delete(podPath(pod), options));
  }

  spare(pod: TranslatedPod): Promise<WriteResult> {
    return this.#writer.spare(pod);
  }

  recount(pod: TranslatedPod): Promise<WriteResult> {
    return this.#writer.recount(pod);
  }

  suspend({ uid }: Workload): Promise<WriteResult> {
    return this.#writer.suspend(uid);
  }

  resume({ uid }: Workload): Promise<WriteResult> {
    return this.#writer.resume(uid);
  }

  end({ uid }: Workload, cause: EndCause): Promise<WriteResult> {
    return this.#writer.end(uid, cause);
  }

  #writeEnd(pod: ClusterPod, endsAt: number, noticeMs?: number): Promise<KubePod> {
    const patch = { metadata: { uid: pod.uid, annotations: endAnnotations(pod, endsAt, noticeMs) } };
    return this.#client.patch<KubePod>(`${podPath(pod)}/status`, patch);
  }

  /** Tells a victim of its end. Its controller, or an earlier try, may have begun its notice already. */
  async #forewarn(pod: ClusterPod, graceSeconds: number): Promise<void> {
    const noticeMs = graceSeconds * SECOND;
    const endsAt = Date.now() + noticeMs;
    const killAt = killTimeOf(await this.#writeEnd(pod, endsAt, noticeMs), graceSeconds) ?? endsAt;
    if (killAt <= endsAt - SECOND) await this.#writeEnd(pod, killAt, noticeMs);
  }

  /** Keeps the pod's workload from counting its notice as a failure. */
  async #excuse(pod: TranslatedPod): Promise<WriteResult> {
    const spared = await this.#writer.spare({ ...pod, notified: true });
    if (spared.result === "unknown") return spared;
    const conditions = [{ ...NOTIFIED, lastTransitionTime: new Date().toISOString() }];
    const patch = { metadata: { uid: pod.uid }, status: { conditions } };
    return this.#logged(
      "give notice to",
      pod,
      this.#client.patch(`${podPath(pod)}/status`, patch, "strategic"),
    );
  }

  /** For the writes that are tried again until they succeed, whose failures would otherwise go unseen. */
  async #logged(verb: string, pod: Pod, write: Promise<unknown>): Promise<WriteResult> {
    const outcome = await attempt(write, isGone);
    if (outcome.result !== "done")
      this.warn(`cannot ${verb} ${pod.namespace}/${pod.name}, and will keep trying: ${outcome.cause}`);
    return outcome;
  }
}
