import type { Logger } from "pino";
import type { Cluster, ClusterPod } from "../engine/ports/cluster.ts";
import { ADMISSION_SOURCES } from "./admission/admit.ts";
import { templateReader } from "./admission/template.ts";
import { Catalog, type Lookup, NOTHING_KNOWN } from "./cache/catalog.ts";
import { Feed, type Translator } from "./cache/feed.ts";
import type { KubeClient } from "./client/client.ts";
import { LogThrottle } from "./client/log-throttle.ts";
import { Sight } from "./client/sight.ts";
import { type Watch, watch } from "./client/watch.ts";
import { CLAIM_OBJECTS } from "./devices/api.ts";
import type { GeneratedClaims } from "./devices/claim-feed.ts";
import { claimFeed } from "./devices/claim-feed.ts";
import { ClaimFollower } from "./devices/placeholders.ts";
import { CLAIM_TEMPLATES } from "./devices/pod-devices.ts";
import { followDevices } from "./devices/sources.ts";
import { SpentClaims } from "./devices/spent-claims.ts";
import { HeadStart } from "./head-start.ts";
import { installationOf } from "./installation.ts";
import type { Kinds } from "./kinds/table.ts";
import { POD_GROUP_SOURCES } from "./marks/pod-groups.ts";
import type { KubePod, Metadata } from "./objects/wire.ts";
import type { TranslatedPod } from "./pods/pod.ts";
import { NAMESPACES } from "./pods/pod-rules.ts";
import { PULLS } from "./pods/start.ts";
import type { ScheduledCondition as Told } from "./status/condition.ts";
import type { NamedObject } from "./status/named-object.ts";
import {
  budgetTranslator,
  nodeTranslator,
  type PodTerms,
  podTranslator,
  type Report,
} from "./translators.ts";
import { VOLUME_SOURCES } from "./volumes/sources.ts";
import type { Address } from "./workloads/entry.ts";
import type { TemplateReader } from "./workloads/feed.ts";
import { WorkloadFeed } from "./workloads/feed.ts";
import { sourceOf } from "./workloads/owners.ts";

const SOURCES = [
  NAMESPACES,
  PULLS,
  CLAIM_TEMPLATES,
  ...POD_GROUP_SOURCES,
  ...VOLUME_SOURCES,
  ...ADMISSION_SOURCES,
];

/** The half of the engine's cluster that only watches. */
export class ClusterReader implements Pick<Cluster, "watch" | "blindSince"> {
  /** What each of Berth's unbound pods has been told about its wait, by UID. */
  readonly told = new Map<string, Told>();
  /** The objects that pods refer to, as they were last seen. */
  lookup: Lookup = NOTHING_KNOWN;
  protected readonly generatedClaims: GeneratedClaims = new Map();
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
  readonly #throttle = new LogThrottle();
  #workloads: WorkloadFeed | undefined;
  #sight: Sight | undefined;
  #headStart: HeadStart | undefined;
  #spent: SpentClaims | undefined;

  constructor(client: KubeClient, schedulerNames: readonly string[], log: Logger, kinds: Kinds) {
    this.#client = client;
    this.#schedulerNames = schedulerNames;
    this.#log = log;
    this.#kinds = kinds;
  }

  /**
   * Begins the reading that the next `watch` goes on with. Until then it writes nothing.
   * @param alone no other Berth can commit from now on
   */
  readAhead(alone: boolean, signal: AbortSignal): void {
    this.#headStart ??= new HeadStart((...terms) => this.#read(...terms), alone, signal);
  }

  async watch(report: Report, signal: AbortSignal): Promise<void> {
    const headStart = this.#headStart;
    this.#headStart = undefined;
    this.#spent = new SpentClaims(this.#client, (message) => this.warn(message), signal);
    if (headStart && this.blindSince() === undefined) {
      for (const event of headStart.events) if (event.type === "pod") this.#attendTo(event.pod, true);
      return headStart.handOver(report, signal);
    }
    headStart?.abandon();
    await this.#read(report, signal);
  }

  /** Resolves once all is listed, with the way to list again what the engine hears of. */
  async #read(tell: Report, signal: AbortSignal): Promise<() => Promise<void>> {
    const catalog = new Catalog(this.#client, this.#log, this.topologyLevels);
    const report = catalog.betweenBatches(tell);
    const workloads = new WorkloadFeed(this.#kinds, report, (...template) => readTemplate(...template));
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
    this.generatedClaims.clear();
    this.#workloads = workloads;
    this.#sight = undefined;
    this.lookup = catalog.glance;
    // In this order, since claims are read together with devices, workloads with claims and PodGroups, and pods with all.
    await ready([...SOURCES.map((source) => catalog.follow(source)), ...followDevices(catalog)], signal);
    const claims = catalog.watch(CLAIM_OBJECTS, claimFeed(catalog, report, this.generatedClaims));
    await ready([claims], signal);
    const owners = this.#kinds.all.map((kind) => catalog.follow(sourceOf(this.#kinds, kind)));
    await ready(owners, signal);
    const installation = installationOf(catalog.glance, this.#schedulerNames);
    if (installation) report({ type: "installation", id: installation });
    const main = [
      follow("/api/v1/nodes", nodeTranslator(report)),
      follow("/apis/policy/v1/poddisruptionbudgets", budgetTranslator(report)),
      follow("/api/v1/pods", podTranslator(this.#podTerms(), report)),
    ];
    await ready(main, signal);
    const settled = (): Promise<unknown> => ready([{ ready: catalog.settled(), stop() {} }], signal);
    await settled();
    const watches = [claims, ...owners, ...main];
    if (!signal.aborted) {
      this.#sight = new Sight({
        client: this.#client,
        watches,
        told: () => catalog.batchRead(),
        onCaughtUp: (blindSince) => tell({ type: "caughtUp", blindSince }),
        log: this.#log,
      });
      void this.#sight.run(AbortSignal.any([signal, this.#client.closed]));
    }
    return async () => {
      await Promise.all(watches.map((each) => each.relist()));
      await settled();
    };
  }

  blindSince(): number | undefined {
    return this.#sight?.blindSince();
  }

  /** How an event or an owner reference names a workload. */
  workloadWith(uid: string): NamedObject | undefined {
    const address = this.addressOf(uid);
    if (!address) return undefined;
    const { kind, namespace, name } = address;
    return { apiVersion: kind.apiVersion, kind: kind.name, namespace, name, uid };
  }

  protected addressOf(uid: string): Address | undefined {
    return this.#workloads?.addressOf(uid);
  }

  protected get unsettledWorkloads(): Iterable<string> {
    return this.#workloads?.unsettled ?? [];
  }

  /** Whether a controller may have yet to see a pod that it has made. */
  protected mayBeUnseen({ createdAt }: ClusterPod): boolean {
    return this.#sight?.mayBeUnseen(createdAt) ?? false;
  }

  protected warn(message: string): void {
    if (!this.#client.closed.aborted && this.#throttle.allows(message)) this.#log.warn(message);
  }

  #podTerms(): PodTerms {
    return {
      ours: (pod) => this.#schedulerNames.includes(pod.spec.schedulerName ?? "") || this.alsoOurs(pod),
      told: this.told,
      onPut: (pod, changed) => this.#attendTo(pod, changed),
      onGone: ({ impliedClaim }) => {
        if (impliedClaim && !this.#headStart) void this.#spent?.delete(impliedClaim);
      },
    };
  }

  /** The writes that a pod calls for without the engine. */
  #attendTo(pod: TranslatedPod, changed: boolean): void {
    if (this.#headStart) return;
    if (pod.impliedClaim && pod.phase !== "live") void this.#spent?.delete(pod.impliedClaim);
    if (changed && pod.warning && pod.phase === "live") this.onWarning?.(pod);
  }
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
