import type { Changes, ClusterRecord, TokenRecord } from "../records.ts";
import { type Db, save } from "./schema.ts";

export async function allClusters(db: Db): Promise<ClusterRecord[]> {
  const rows = await db.selectFrom("berth_hub.clusters").selectAll().orderBy("registered_at").execute();
  return rows.map(({ name, secret_hash, registered_at, reported_at, state }) => ({
    name,
    secretHash: secret_hash,
    registeredAt: registered_at.getTime(),
    state: reported_at ? { document: JSON.parse(state!), at: reported_at.getTime() } : undefined,
  }));
}

export async function allTokens(db: Db): Promise<TokenRecord[]> {
  const rows = await db.selectFrom("berth_hub.tokens").selectAll().execute();
  return rows.map(({ name, secret_hash, namespaces, created_at }) => ({
    name,
    secretHash: secret_hash,
    namespaces,
    createdAt: created_at.getTime(),
  }));
}

export async function saveRegistry(db: Db, { clusters, tokens }: Changes): Promise<void> {
  const clusterRows = kept(clusters).map(({ name, secretHash, registeredAt, state }) => ({
    name,
    secret_hash: secretHash,
    registered_at: new Date(registeredAt),
    reported_at: state ? new Date(state.at) : null,
    state: state ? JSON.stringify(state.document) : null,
  }));
  const tokenRows = kept(tokens).map(({ name, secretHash, namespaces, createdAt }) => ({
    name,
    secret_hash: secretHash,
    namespaces,
    created_at: new Date(createdAt),
  }));
  await save(db, "berth_hub.clusters", ["name"], clusterRows);
  await save(db, "berth_hub.tokens", ["name"], tokenRows);
  for (const name of removed(clusters))
    await db.deleteFrom("berth_hub.clusters").where("name", "=", name).execute();
  for (const name of removed(tokens))
    await db.deleteFrom("berth_hub.tokens").where("name", "=", name).execute();
}

function kept<T>(records: ReadonlyMap<string, T | undefined>): T[] {
  return [...records.values()].filter((record) => record !== undefined);
}

function removed(records: ReadonlyMap<string, unknown>): string[] {
  return [...records.keys()].filter((name) => !records.get(name));
}
