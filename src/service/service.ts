import { setMaxListeners } from "node:events";
import type { AddressInfo } from "node:net";
import type { Logger } from "pino";
import { collectDefaultMetrics } from "prom-client";
import { kubernetesAccess, openAccess } from "../api/access.ts";
import { reportRoutes } from "../api/reports.ts";
import { selfReviewedAccess, withoutIdentity } from "../api/self-review.ts";
import { createApi } from "../api/server.ts";
import { signedByCluster } from "../api/signed-tokens.ts";
import { sourcesIn } from "../api/sources.ts";
import { type Config, settingsFrom } from "../config/config.ts";
import type { Outside } from "../engine/ports/outside.ts";
import { Scheduler } from "../engine/scheduler.ts";
import { candidateAt } from "../http/advertise.ts";
import { ApiCertificate, type TlsFiles } from "../http/certificate.ts";
import { WrongTokenLimit } from "../http/wrong-tokens.ts";
import { ApiServerHealth } from "../kube/client/api-server-health.ts";
import { KubeClient } from "../kube/client/client.ts";
import { loadConnection } from "../kube/client/kubeconfig.ts";
import { KubeCluster } from "../kube/cluster.ts";
import { Kinds } from "../kube/kinds/table.ts";
import { Enqueuer } from "../kube/pod-groups/enqueuer.ts";
import { ScaleUpTracker } from "../kube/scale-up/tracker.ts";
import { ReadOnlyClient } from "../kube/shadow/client.ts";
import { ShadowCluster } from "../kube/shadow/cluster.ts";
import { StatusWriter } from "../kube/status/status.ts";
import { Metrics } from "../metrics/metrics.ts";
import type { Target } from "../store/database/open.ts";
import type { Candidate } from "../store/election.ts";
import { type OpenStore, openStore } from "../store/open.ts";
import { type LeaderWork, Replica } from "../store/replica.ts";
import { ConfigWarnings } from "./config-warnings.ts";
import { lead } from "./leading.ts";
import { LiveConfig } from "./live-config.ts";
import { isDefaultBatch, shadowOutside } from "./shadow.ts";

export interface ServiceOptions {
  readonly config: Config;
  readonly kubeconfig: string | undefined;
  readonly listen: { readonly host: string; readonly port: number };
  /** Where other replicas reach the API, if not where it listens. */
  readonly advertise?: string;
  readonly tls?: TlsFiles;
  readonly auth: "kubernetes" | "none";
  readonly database: Target;
  /** Only watches and plans. Its database must be its own, and its config a `shadowConfig`. */
  readonly shadow?: boolean;
  readonly log: Logger;
}

export interface Service {
  readonly url: string;
  /** All that it listens on, since a name such as `localhost` can stand for several. */
  readonly addresses: readonly AddressInfo[];
  readonly scheduler: Scheduler;
  readonly config: LiveConfig;
  /** Settles once all is closed again: after the signal aborts, or with what made it impossible to go on. */
  readonly stopped: Promise<void>;
}

/** Wires the parts together. Resolves once the API listens, which is before the database or the cluster is up. */
export async function startService(options: ServiceOptions, stop: AbortSignal): Promise<Service> {
  const { config, listen, log, shadow = false } = options;
  const live = new LiveConfig(options.config, log);
  const warnings = new ConfigWarnings(live, log);
  const certificate = options.tls && (await ApiCertificate.load(options.tls));
  const connection = await loadConnection(options.kubeconfig);
  const client = new (shadow ? ReadOnlyClient : KubeClient)(connection, { unattended: true });
  // Reviews have connections of their own, so that a flood of bad tokens cannot hold up bindings.
  const reviewer = new KubeClient(shadow ? withoutIdentity(connection) : connection);
  const reviewed = shadow ? selfReviewedAccess : kubernetesAccess;
  const access = options.auth === "none" ? openAccess(listen.host) : reviewed(reviewer);
  const scheduler = new Scheduler(settingsFrom(config));
  const kinds = new Kinds(config.workloadKinds);
  const cluster = new KubeCluster(client, config.schedulerNames, log, config.fluence, kinds);
  cluster.topologyLevels = config.topologyLevels;
  if (shadow) cluster.alsoOurs = isDefaultBatch;
  const requests = config.autoscaling?.provisioningRequests;
  const terms = requests && { ...requests, schedulerName: config.schedulerNames[0] };
  const scaleUps = new ScaleUpTracker(client, scheduler, cluster, terms, log);
  const origins = { ...sourcesIn(scheduler), scaleUps, shadow };
  // Only one process can open the embedded database, so it needs no election.
  const replica =
    "databaseUrl" in options.database ? new Replica(log, () => cluster.readAhead(false, signal)) : undefined;
  const replicas = {
    term: () => scheduler.term,
    leader: () => replica?.leader,
    secure: certificate !== undefined,
  };
  const metrics = new Metrics({
    ...origins,
    replica: () => ({ leads: replica?.leads ?? true, configRefused: live.refusal !== undefined }),
    certificateEnd: () => certificate?.end,
  });
  collectDefaultMetrics({ register: metrics.registry });
  cluster.onBinding = metrics.onBinding;
  let store: OpenStore | undefined;
  const wrongTokens = new WrongTokenLimit(signedByCluster(client));
  const reports = { queue: scheduler, reviewer, replicas, wrongTokens };
  const webhook =
    config.webhook &&
    (await (await import("./webhook.ts")).openWebhook(config.webhook, live, { client, ...reports, log }));
  const admitting = (): boolean => webhook?.ready ?? true;
  const api = createApi({
    ...origins,
    metrics,
    lookup: () => cluster.lookup,
    workloads: config,
    warnings: () => warnings.sharing,
    archive: () => store,
    access,
    admitting,
    replicas,
    tls: certificate?.presented,
    wrongTokens,
    log,
  });
  // A standby knows only this address of the leader's, so the probes' reports that it forwards come here.
  if (webhook && replica) api.register(reportRoutes, reports);
  const url = await api.listen(listen).catch(async (error: Error) => {
    await webhook?.close();
    error.message = `cannot serve the API (${error.message}); pass another --listen`;
    throw error;
  });

  const ending = new AbortController();
  const signal = AbortSignal.any([stop, ending.signal]);
  const ports = (outside: Outside) => ({
    ...(shadow
      ? { cluster: new ShadowCluster(cluster), outside: shadowOutside(outside) }
      : { cluster, outside }),
    onCycle: metrics.onCycle,
  });
  const workOn =
    (opened: OpenStore): LeaderWork =>
    (tenure) => {
      if (!shadow) {
        const statuses = new StatusWriter(client, scheduler, cluster, log, terms !== undefined);
        cluster.onWarning = (pod) => statuses.warn(pod);
        void statuses.run(tenure);
        void new Enqueuer(client, kinds, config.schedulerNames, log).run(tenure);
      }
      void scaleUps.run(tenure);
      void warnings.follow(scheduler.capacity, cluster, tenure);
      return lead({ scheduler, store: opened, config: live, client, ports, log }, tenure);
    };
  const bound = api.server.address() as AddressInfo;
  const health = replica && new ApiServerHealth(connection, log);
  const candidate = (): Candidate | undefined =>
    health?.live ? candidateAt(bound, options.advertise, certificate) : undefined;
  const run = async (): Promise<void> => {
    void health?.run(signal);
    void webhook?.run(signal);
    void certificate?.keepFresh(api.server, log, signal);
    try {
      if ("opening" in options.database) cluster.readAhead(true, signal);
      store = await openStore(options.database, { log, signal });
      store.failed.addEventListener("abort", () => ending.abort());
      const leaderWork = workOn(store);
      await (replica ? replica.run(store, candidate, leaderWork, signal) : leaderWork(signal));
      store.failed.throwIfAborted();
    } catch (error) {
      if (!stop.aborted) throw store?.failed.reason ?? error;
    } finally {
      ending.abort();
      await Promise.all([api.close(), webhook?.close(), client.close(), reviewer.close()]);
      await store?.close();
    }
  };
  // Every eviction that is waiting to be tried again listens for the end.
  setMaxListeners(0);
  return { url, addresses: api.addresses() as AddressInfo[], scheduler, config: live, stopped: run() };
}
