import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { Cache } from "../core/base/collections.ts";
import { SECOND } from "../core/base/duration.ts";
import type { NodeSpec, Pod, Role } from "../core/model/specs.ts";
import type { Budget } from "../core/preempt/budgets.ts";
import type {
  Cluster,
  ClusterEvent,
  ClusterPod,
  Coordination,
  EndCause,
  ResourceClaim,
  Workload,
  WriteResult,
} from "../engine/ports/cluster.ts";
import type { Grant } from "../engine/ports/outside.ts";
import { ADMISSION_SOURCES } from "./admission/admit.ts";
import { templateReader } from "./admission/template.ts";
import { Catalog, type Lookup, NOTHING_KNOWN } from "./cache/catalog.ts";
import { Feed, type Translator } from "./cache/feed.ts";
import type { KubeClient } from "./client/client.ts";
import { LogThrottle } from "./client/log-throttle.ts";
import { Sight } from "./client/sight.ts";
import { type Watch, watch } from "./client/watch.ts";
import { attempt, FENCE, isGone, podPath } from "./client/writes.ts";
import { allocateClaims, type TranslatedWrite } from "./devices/allocate.ts";
import { CLAIM_OBJECTS } from "./devices/api.ts";
import { claimFeed } from "./devices/claim-feed.ts";
import { ClaimFollower } from "./devices/placeholders.ts";
import { CLAIM_TEMPLATES } from "./devices/pod-devices.ts";
import { ClaimReleaser } from "./devices/release.ts";
import { followDevices } from "./devices/sources.ts";
import { SpentClaims } from "./devices/spent-claims.ts";
import { installationOf } from "./installation.ts";
import { BUILT_IN_KINDS, type Kinds } from "./kinds/table.ts";
import { GATE } from "./marks/coordination.ts";
import type { FluenceRoles } from "./marks/fluence.ts";
import { POD_GROUP_SOURCES } from "./marks/pod-groups.ts";
import { translateNode, trimNode } from "./nodes/node.ts";
import type { KubeNode, KubePod, Metadata } from "./objects/wire.ts";
import { bindPod } from "./pods/binding.ts";
import { briefingAnnotations } from "./pods/briefing.ts";
import { type KubeBudget, translateBudget } from "./pods/budget.ts";
import { type TranslatedPod, translatePod, trimPod } from "./pods/pod.ts";
import { NAMESPACES } from "./pods/pod-rules.ts";
import { PULLS } from "./pods/start.ts";
import {
  STATUS_ANNOTATION,
  type ScheduledCondition as Told,
  conditionOf as toldTo,
} from "./status/condition.ts";
import type { NamedObject } from "./status/named-object.ts";
import { settleClaims } from "./volumes/claim-binding.ts";
import { VOLUME_SOURCES } from "./volumes/sources.ts";
import type { TemplateReader } from "./workloads/feed.ts";
import { WorkloadFeed } from "./workloads/feed.ts";
import { sourceOf } from "./workloads/owners.ts";
import { WorkloadWriter } from "./workloads/writer.ts";

const SOURCES = [
  NAMESPACES,
  PULLS,
  CLAIM_TEMPLATES,
  ...POD_GROUP_SOURCES,
  ...VOLUME_SOURCES,
  ...ADMISSION_SOURCES,
];
const ROLES_PER_SWEEP = 10_000;

type Report = (event: ClusterEvent) => void;

/** The engine's cluster, on a Kubernetes API server. */
export class KubeCluster implements Cluster {
  /** What each of Berth's unbound pods has been told about its wait, by UID. */
  readonly told = new Map<string, Told>();
  /** The objects that pods refer to, as they were last seen. */
  lookup: Lookup = NOTHING_KNOWN;
  /** Told how each binding went, and how long it took. */
  onBinding: ((outcome: WriteResult, tookMs: number) => void) | undefined;
  /** Told of each change to a live pod that has a warning. */
  onWarning: ((pod: TranslatedPod) => void) | undefined;
  /** Picks pods that count as Berth's though they name another scheduler. Set it before `watch`. */
  alsoOurs: (pod: KubePod) => boolean = () => false;
  /** The config's. Set it before `watch`. */
  topologyLevels: readonly string[] = [];
  readonly #client: KubeClient;
  readonly #schedulerNames: readonly string[];
  readonly #log: Logger;
  readonly #kinds: Kinds;
  readonly #fluenceRoles: FluenceRoles | undefined;
  readonly #throttle = new LogThrottle();
  readonly #writer: WorkloadWriter;
  readonly #releaser: ClaimReleaser;
  /** An eviction that is tried again does not spare its pod again. */
  readonly #spared = new WeakSet<Pod>();
  #workloads: WorkloadFeed | undefined;
  #sight: Sight | undefined;

  constructor(
    client: KubeClient,
    schedulerNames: readonly string[],
    log: Logger,
    fluenceRoles?: FluenceRoles,
    kinds = BUILT_IN_KINDS,
  ) {
    this.#kinds = kinds;
    this.#fluenceRoles = fluenceRoles;
    this.#client = client;
    this.#schedulerNames = schedulerNames;
    this.#log = log;
    this.#releaser = new ClaimReleaser(client);
    this.#writer = new WorkloadWriter(
      client,
      (uid) => this.#workloads?.addressOf(uid),
      (message) => this.#warn(message),
      ({ createdAt }) => this.#sight?.mayBeUnseen(createdAt) ?? false,
    );
  }

  async watch(report: Report, signal: AbortSignal): Promise<void> {
    const workloads = new WorkloadFeed(this.#kinds, report, (...template) => readTemplate(...template));
    const catalog = new Catalog(this.#client, this.#log, this.topologyLevels);
    const follower = new ClaimFollower(workloads, catalog);
    catalog.owners = follower;
    const lookup = { ...follower.lookup, levels: this.topologyLevels };
    const readTemplate: TemplateReader = templateReader(
      (name) => this.#schedulerNames.includes(name),
      lookup,
    );
    const follow = <Raw extends { metadata: Metadata }, Value extends object>(
      path: string,
      translator: Translator<Raw, Value>,
    ): Watch => watch(this.#client, path, new Feed(catalog, translator), { log: this.#log });
    this.told.clear();
    this.#workloads = workloads;
    this.#sight = undefined;
    this.lookup = catalog.glance;
    // In this order, since claims are read together with devices, workloads with claims and PodGroups, and pods with all.
    await ready([...SOURCES.map((source) => catalog.follow(source)), ...followDevices(catalog)], signal);
    const claims = catalog.watch(CLAIM_OBJECTS, claimFeed(catalog, report));
    await ready([claims], signal);
    const owners = this.#kinds.all.map((kind) => catalog.follow(sourceOf(this.#kinds, kind)));
    await ready(owners, signal);
    const installation = installationOf(catalog.glance, this.#schedulerNames);
    if (installation) report({ type: "installation", id: installation });
    const main = [
      follow("/api/v1/nodes", nodes(report)),
      follow("/apis/policy/v1/poddisruptionbudgets", budgets(report)),
      follow("/api/v1/pods", this.#pods(report, signal)),
    ];
    await ready(main, signal);
    await ready([{ ready: catalog.settled(), stop() {} }], signal);
    if (signal.aborted) return;
    const onCaughtUp = (blindSince: number): void => report({ type: "caughtUp", blindSince });
    this.#sight = new Sight({
      client: this.#client,
      watches: [claims, ...owners, ...main],
      onCaughtUp,
      log: this.#log,
    });
    void this.#sight.run(AbortSignal.any([signal, this.#client.closed]));
  }

  blindSince(): number | undefined {
    return this.#sight?.blindSince();
  }

  /** How an event or an owner reference names a workload. */
  workloadWith(uid: string): NamedObject | undefined {
    const address = this.#workloads?.addressOf(uid);
    if (!address) return undefined;
    const { kind, namespace, name } = address;
    return { apiVersion: kind.apiVersion, kind: kind.name, namespace, name, uid };
  }

  async bind(
    pod: TranslatedPod,
    version: string,
    node: string,
    grants: readonly Grant[],
    briefing?: Coordination,
  ): Promise<WriteResult> {
    const status = this.told.has(pod.uid) && { [STATUS_ANNOTATION]: `Placed on ${node}.` };
    const annotations = { ...briefingAnnotations(pod, grants, briefing, this.#fluenceRoles), ...status };
    const began = performance.now();
    const outcome = await attempt(bindPod(this.#client, pod, version, node, annotations));
    this.onBinding?.(outcome, performance.now() - began);
    return outcome;
  }

  announce(pod: ClusterPod, endsAt: number): Promise<WriteResult> {
    const patch = {
      metadata: { uid: pod.uid, annotations: { "berth.dev/ends-at": new Date(endsAt).toISOString() } },
    };
    return this.#logged("announce the end of", pod, this.#client.patch(`${podPath(pod)}/status`, patch));
  }

  async notify(pod: TranslatedPod, killAt: number, spared: boolean): Promise<WriteResult> {
    const excused = spared ? await this.spare(pod) : undefined;
    if (excused?.result === "unknown") return excused;
    const gracePeriodSeconds = Math.max(1, Math.floor((killAt - Date.now()) / SECOND));
    return this.#logged(
      "give notice to",
      pod,
      this.#client.delete(podPath(pod), { gracePeriodSeconds, preconditions: { uid: pod.uid } }),
    );
  }

  ungate(pod: ClusterPod): Promise<WriteResult> {
    const patch = {
      metadata: { uid: pod.uid },
      spec: { schedulingGates: [{ name: GATE, $patch: "delete" }] },
    };
    return this.#logged("open the gate of", pod, this.#client.patch(podPath(pod), patch, "strategic"));
  }

  async fence(pod: ClusterPod, claims: readonly ResourceClaim[] = []): ReturnType<Cluster["fence"]> {
    // Through the status, so that Berth needs no right to change pods, and a webhook on them cannot refuse.
    const patch = { metadata: { uid: pod.uid, annotations: { [FENCE]: randomUUID() } } };
    const patched = this.#client.patch<KubePod>(`${podPath(pod)}/status`, patch);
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

  allocate(
    pod: Pod,
    version: string,
    node: string,
    claims: readonly TranslatedWrite[],
  ): Promise<WriteResult> {
    return allocateClaims({ client: this.#client, lookup: this.lookup, node }, pod, version, claims);
  }

  async evict(pod: TranslatedPod): Promise<WriteResult> {
    const spared = this.#spared.has(pod) ? undefined : await this.spare(pod);
    if (spared?.result === "unknown") return spared;
    this.#spared.add(pod);
    const { name, namespace, uid } = pod;
    const eviction = {
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name, namespace },
      deleteOptions: { preconditions: { uid } },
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

  suspend({ uid }: Workload): Promise<WriteResult> {
    return this.#writer.suspend(uid);
  }

  resume({ uid }: Workload): Promise<WriteResult> {
    return this.#writer.resume(uid);
  }

  end({ uid }: Workload, cause: EndCause): Promise<WriteResult> {
    return this.#writer.end(uid, cause);
  }

  /** For the writes that are tried again until they succeed, whose failures would otherwise go unseen. */
  async #logged(verb: string, pod: Pod, write: Promise<unknown>): Promise<WriteResult> {
    const outcome = await attempt(write, isGone);
    if (outcome.result !== "done")
      this.#warn(`cannot ${verb} ${pod.namespace}/${pod.name}, and will keep trying: ${outcome.cause}`);
    return outcome;
  }

  #warn(message: string): void {
    if (!this.#client.closed.aborted && this.#throttle.allows(message)) this.#log.warn(message);
  }

  #pods(report: Report, signal: AbortSignal): Translator<KubePod, TranslatedPod> {
    const ours = (pod: KubePod): boolean =>
      this.#schedulerNames.includes(pod.spec.schedulerName ?? "") || this.alsoOurs(pod);
    const roles = new Cache<Role>();
    const spent = new SpentClaims(this.#client, (message) => this.#warn(message), signal);
    let translated = 0;
    return {
      trim: (pod) => {
        const told = ours(pod) ? toldTo(pod) : undefined;
        if (told) this.told.set(pod.metadata.uid, told);
        else this.told.delete(pod.metadata.uid);
        return ours(pod) || pod.spec.nodeName ? trimPod(pod) : undefined;
      },
      translate(object, lookup) {
        const pod = translatePod(object, ours(object), lookup);
        if (++translated % ROLES_PER_SWEEP === 0) roles.sweep();
        // Pods that are alike share one role in memory.
        return { ...pod, role: roles.get(pod.role.key, () => pod.role) };
      },
      urgent: ({ node }) => node !== undefined,
      put: (pod, version, changed) => {
        report({ type: "pod", pod, version });
        if (pod.impliedClaim && pod.phase !== "live") void spent.delete(pod.impliedClaim);
        if (changed && pod.warning && pod.phase === "live") this.onWarning?.(pod);
      },
      remove: ({ uid, impliedClaim }) => {
        this.told.delete(uid);
        if (impliedClaim) void spent.delete(impliedClaim);
        report({ type: "podGone", uid });
      },
    };
  }
}

function nodes(report: Report): Translator<KubeNode, NodeSpec> {
  return {
    trim: trimNode,
    translate: translateNode,
    put(node, _version, changed) {
      if (changed) report({ type: "node", name: node.name, node });
    },
    remove: ({ name }) => report({ type: "node", name, node: undefined }),
  };
}

function budgets(report: Report): Translator<KubeBudget, Budget> {
  return {
    trim: (budget) => budget,
    translate: translateBudget,
    put(budget, _version, changed) {
      if (changed) report({ type: "budget", namespace: budget.namespace, name: budget.name, budget });
    },
    remove: ({ namespace, name }) => report({ type: "budget", namespace, name, budget: undefined }),
  };
}

/** Resolves when all have listed. The signal stops them, and ends the wait. */
function ready(watches: readonly Pick<Watch, "ready" | "stop">[], signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => {
    const stop = (): void => {
      for (const each of watches) each.stop();
      resolve(undefined);
    };
    if (signal.aborted) stop();
    else signal.addEventListener("abort", stop, { once: true });
    void Promise.all(watches.map((each) => each.ready)).then(resolve);
  });
}
