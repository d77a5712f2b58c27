import { type Kysely, type Selectable, sql } from "kysely";
import { Problem } from "../http/problem.ts";
import { groupCommit } from "../store/database/group-commit.ts";
import type { Schema } from "../store/database/migrate.ts";
import type { Lease } from "./supply.ts";

export const SCHEMA: Schema = {
  name: "berth_provider",
  migrations: [
    `create table berth_provider.features (name text primary key, epoch integer not null);

    create table berth_provider.leases (
      feature    text not null references berth_provider.features,
      id         text collate "C" not null,
      owner      text not null,
      count      integer not null check (count > 0 or state = 'closed'),
      "group"    text not null,
      state      text not null check (state in ('intended', 'held', 'ending', 'released', 'closed')),
      since      timestamptz not null,
      attributes jsonb not null,
      primary key (feature, id)
    );
    create index on berth_provider.leases (feature, state, since);`,
  ],
};

export interface Tables {
  "berth_provider.features": { name: string; epoch: number };
  "berth_provider.leases": Omit<Lease, "since"> & { feature: string; since: Date };
}

export class TakenOver extends Problem {
  constructor(feature: string) {
    super(503, `another provider on the same database has taken over "${feature}"`);
  }
}

/** One feature's stored leases. The process that opened it last is the only one that can write. */
export class LeaseStore {
  readonly #db: Kysely<Tables>;
  readonly #feature: string;
  readonly #epoch: number;

  static async open(db: Kysely<Tables>, feature: string): Promise<LeaseStore> {
    const { epoch } = await db
      .insertInto("berth_provider.features")
      .values({ name: feature, epoch: 1 })
      .onConflict((row) =>
        row.column("name").doUpdateSet((eb) => ({ epoch: eb("berth_provider.features.epoch", "+", 1) })),
      )
      .returning("epoch")
      .executeTakeFirstOrThrow();
    return new LeaseStore(db, feature, epoch);
  }

  private constructor(db: Kysely<Tables>, feature: string, epoch: number) {
    this.#db = db;
    this.#feature = feature;
    this.#epoch = epoch;
  }

  async find(id: string): Promise<Lease | undefined> {
    const row = await this.#leases().where("id", "=", id).executeTakeFirst();
    return row && toLease(row);
  }

  /** Oldest first. */
  async list(...states: Lease["state"][]): Promise<Lease[]> {
    return (await this.#leases().where("state", "in", states).orderBy("since").execute()).map(toLease);
  }

  /** Saves of one lease must take turns. Those of different leases share commits. */
  readonly save = groupCommit<Lease>(async (leases) => {
    const rows = leases.map((lease) => ({ ...lease, feature: this.#feature, since: new Date(lease.since) }));
    // One statement, in which the lock on the feature's row orders this commit and a takeover.
    const { numAffectedRows } = await sql`
      insert into berth_provider.leases
      select * from json_populate_recordset(null::berth_provider.leases, ${JSON.stringify(rows)})
      where exists (${this.#current().forShare()})
      on conflict (feature, id) do update
      set state = excluded.state, since = excluded.since, attributes = excluded.attributes`.execute(this.#db);
    if (!numAffectedRows) throw new TakenOver(this.#feature);
  });

  /** Two processes that each count in memory would both grant the last seat. */
  async requireCurrent(): Promise<void> {
    await this.#current().executeTakeFirstOrThrow(() => new TakenOver(this.#feature));
  }

  async forgetClosed(before: number): Promise<void> {
    await this.#db
      .deleteFrom("berth_provider.leases")
      .where("feature", "=", this.#feature)
      .where("state", "=", "closed")
      .where("since", "<", new Date(before))
      .execute();
  }

  #current() {
    return this.#db
      .selectFrom("berth_provider.features")
      .select("epoch")
      .where("name", "=", this.#feature)
      .where("epoch", "=", this.#epoch);
  }

  #leases() {
    return this.#db.selectFrom("berth_provider.leases").selectAll().where("feature", "=", this.#feature);
  }
}

function toLease({ feature: _, since, ...rest }: Selectable<Tables["berth_provider.leases"]>): Lease {
  return { ...rest, since: since.getTime() };
}
