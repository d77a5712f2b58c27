import { sql } from "kysely";
import type { Write } from "../../store/batch.ts";
import type { Changes, ClusterRecord, TokenRecord } from "../records.ts";
import { type Db, save, type Tables } from "./schema.ts";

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

export function saveRegistry({ clusters, tokens }: Changes): Write[] {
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
  return [
    ...save("berth_hub.clusters", ["name"], clusterRows),
    ...save("berth_hub.tokens", ["name"], tokenRows),
    ...deleteRemoved("berth_hub.clusters", clusters),
    ...deleteRemoved("berth_hub.tokens", tokens),
  ];
}

function kept<T>(records: ReadonlyMap<string, T | undefined>): T[] {
  return [...records.values()].filter((record) => record !== undefined);
}

function deleteRemoved(table: keyof Tables, records: ReadonlyMap<string, unknown>): Write[] {
  const names = [...records.keys()].filter((name) => !records.get(name));
  if (names.length === 0) return [];
  return [(leading) => sql`delete from ${sql.table(table)} where name = any(${names}) and ${leading}`];
}
