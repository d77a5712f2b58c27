import { Problem } from "../../http/problem.ts";
import { MOST } from "../limits.ts";
import type { Document } from "../records.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { LiveCluster } from "./live-cluster.ts";

// What can be done to clusters and submit tokens.

export function register(dispatcher: Dispatcher, name: string, secretHash: string): void {
  const { clusters, changes, now } = dispatcher;
  if (clusters.has(name)) throw new Problem(409, `there is already a cluster "${name}"`);
  if (clusters.size >= MOST.clusters) throw new Problem(409, `a hub has at most ${MOST.clusters} clusters`);
  const cluster = new LiveCluster({ name, secretHash, registeredAt: now, state: undefined });
  clusters.set(name, cluster);
  changes.clusters.set(name, cluster);
}

export function report(dispatcher: Dispatcher, name: string, document: Document): void {
  const cluster = dispatcher.cluster(name);
  dispatcher.clusterDebts.charge(name, cluster.steps, dispatcher.now);
  cluster.report(document, dispatcher.now);
  noteChange(dispatcher, cluster);
}

/** With no hash, revokes it. Jobs that it has accepted stay its own, since they may be running. */
export function setSecret(dispatcher: Dispatcher, name: string, secretHash: string | null): void {
  const cluster = dispatcher.cluster(name);
  cluster.secretHash = secretHash;
  noteChange(dispatcher, cluster);
  // A poll that came with the old secret must end.
  dispatcher.changes.called.add(name);
  if (secretHash !== null) return;
  for (const job of [...cluster.jobs])
    if (job.record.state === "assigned") dispatcher.takeBack(job, "its secret was revoked");
}

/** Jobs that it has accepted fail, since to send them elsewhere could run them twice. */
export function unregister(dispatcher: Dispatcher, name: string): void {
  setSecret(dispatcher, name, null);
  const message = "Its cluster was removed from the hub, so its outcome is unknown.";
  for (const job of [...dispatcher.cluster(name).jobs])
    dispatcher.move(job, { state: "failed", message, cancelling: false });
  dispatcher.clusters.delete(name);
  dispatcher.changes.clusters.set(name, undefined);
}

function noteChange({ changes, line, withdrawals }: Dispatcher, cluster: LiveCluster): void {
  changes.clusters.set(cluster.name, cluster);
  line.noteChange(cluster);
  withdrawals.overdue.noteChange(cluster);
}

export function addToken(
  { tokens, changes, now }: Dispatcher,
  name: string,
  namespaces: readonly string[],
  secretHash: string,
): void {
  if (tokens.has(name)) throw new Problem(409, `there is already a token "${name}"`);
  if (tokens.size >= MOST.tokens) throw new Problem(409, `a hub has at most ${MOST.tokens} tokens`);
  const token = { name, namespaces, secretHash, createdAt: now };
  tokens.set(name, token);
  changes.tokens.set(name, token);
}

export function removeToken({ tokens, changes }: Dispatcher, name: string): void {
  if (!tokens.delete(name)) throw new Problem(404, `there is no token "${name}"`);
  changes.tokens.set(name, undefined);
}
