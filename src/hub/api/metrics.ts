import { collectDefaultMetrics, Gauge, Registry } from "prom-client";
import { groupBy } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import type { ApiCertificate } from "../../http/certificate.ts";
import type { Dispatcher } from "../dispatch/dispatcher.ts";
import type { Hub } from "../hub.ts";
import { isFinal } from "../records.ts";
import { Cluster, JOB_STATES } from "../schemas.ts";

/** They are open to all, so they name no cluster or namespace. */
export function hubMetrics(hub: Hub, certificate?: ApiCertificate): Registry {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const tally = (
    name: string,
    help: string,
    label: string,
    values: string[],
    read: (it: Dispatcher) => string[],
  ) =>
    new Gauge({
      name,
      help,
      labelNames: [label],
      registers: [registry],
      collect() {
        this.reset();
        if (!hub.ready) return;
        const counted = groupBy(read(hub.dispatcher), (value) => value);
        for (const value of values) this.set({ [label]: value }, counted.get(value)?.length ?? 0);
      },
    });

  const gauge = (name: string, help: string, read: () => number) =>
    new Gauge({
      name,
      help,
      registers: [registry],
      collect() {
        this.set(read());
      },
    });

  gauge("berth_hub_leader", "It is 1 on the hub's replica that leads, and 0 on a standby.", () =>
    Number(hub.ready),
  );
  gauge(
    "berth_certificate_end_timestamp_seconds",
    "When the API's certificate expires. It is 0 without TLS.",
    () => (certificate?.end ?? 0) / SECOND,
  );
  const unfinished = JOB_STATES.filter((state) => !isFinal(state));
  tally(
    "berth_hub_jobs",
    "How many of the hub's jobs are in each state, apart from those that have ended.",
    "state",
    unfinished,
    ({ jobs }) => Array.from(jobs.values(), ({ record }) => record.state),
  );
  tally(
    "berth_hub_clusters",
    "How many clusters are `ready`, `quiet` or `revoked`.",
    "status",
    Cluster.shape.status.options,
    (dispatcher) => Array.from(dispatcher.clusters.values(), (cluster) => dispatcher.statusOf(cluster)),
  );
  return registry;
}
