import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { time } from "../../http/time.ts";
import type { Dispatcher } from "../dispatch/dispatcher.ts";
import type { LiveCluster } from "../dispatch/live-cluster.ts";
import type { Contents, Document, JobRecord } from "../records.ts";
import type { Cluster, Delivery, Job } from "../schemas.ts";

const SUMMARY_KEYS = 8;
const SHORT_CHARACTERS = 40;

export function presentCluster(dispatcher: Dispatcher, cluster: LiveCluster): Cluster {
  const { name, registeredAt, state, assigned, unreported } = cluster;
  const report = state?.report;
  return {
    name,
    status: dispatcher.statusOf(cluster),
    registeredAt: time(registeredAt),
    reportedAt: state ? time(state.at) : null,
    ageSeconds: state ? Math.round((dispatcher.now - state.at) / SECOND) : null,
    assigned,
    unreported,
    summary: summaryOf(state?.document ?? {}),
    capacity: (typeof report === "object" && report.capacity) || null,
    problem: typeof report === "string" ? report : null,
  };
}

function summaryOf(document: Document): Cluster["summary"] {
  const plain = Object.entries(document).filter(
    (entry): entry is [string, string | number | boolean] =>
      typeof entry[1] !== "object" && entry.every((part) => `${part}`.length <= SHORT_CHARACTERS),
  );
  return Object.fromEntries(plain.slice(0, SUMMARY_KEYS));
}

export function presentJob(record: JobRecord): Job {
  const { id, namespace, name, kind, submitter, state, cluster, message, cancelling } = record;
  const times = { submittedAt: time(record.submittedAt), updatedAt: time(record.updatedAt) };
  return { id, namespace, name, kind, submitter, state, cluster, message, cancelling, ...times };
}

export function presentDelivery(record: JobRecord, { terms, cargo }: Contents): Delivery {
  const shape = cargo.shapes?.find(({ name }) => name === record.shape);
  return {
    ...presentJob(record),
    offer: record.decisions,
    manifest: cargo.manifest,
    claims: cargo.claims?.slice(),
    payload: cargo.payload,
    attributes: terms.attributes,
    shape: shape ? { ...shape } : null,
    timeLimit: terms.timeLimitMs === undefined ? null : formatDuration(terms.timeLimitMs),
  };
}
