import { sql } from "kysely";
import { batch } from "./batch.ts";
import { isOpenTo } from "./election.ts";
import type { KnownPool } from "./known-pool.ts";
import type { Db } from "./schema.ts";

export interface PoolMemory {
  /** Does nothing while another leads. */
  rememberPools(pools: readonly KnownPool[]): Promise<void>;
  /** Those that have leases, as they were last remembered. */
  leasedPools(): Promise<KnownPool[]>;
}

export function poolMemoryFor(db: Db, me: string): PoolMemory {
  return {
    async rememberPools(pools) {
      await sql`
        insert into berth.pools select * from ${await batch("berth.pools", pools, (pool) => pool)}
        where exists (select from berth.leadership where ${isOpenTo(me)})
        on conflict (name) do update
        set type = excluded.type, attributes = excluded.attributes, provider = excluded.provider`.execute(db);
    },
    leasedPools: () =>
      db
        .selectFrom("berth.pools")
        .selectAll()
        .where("name", "in", db.selectFrom("berth.leases").select("pool"))
        .orderBy("name")
        .execute(),
  };
}
