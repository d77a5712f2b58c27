import { type Kysely, sql } from "kysely";

/** A service's tables. Each has a Postgres schema of its own, so services can share a database. */
export interface Schema {
  readonly name: string;
  /** SQL, numbered from 1. Once released, a migration is never changed or moved. */
  readonly migrations: readonly string[];
}

/**
 * Applies the missing migrations, all or none. Kysely's own migrator would call a newer database
 * corrupt, and takes a session's lock, which does not hold behind a transaction pooler.
 */
export function migrate<Tables>(db: Kysely<Tables>, { name, migrations }: Schema): Promise<void> {
  const applied = sql.id(name, "migrations");
  const transaction = db.transaction().setIsolationLevel("read committed");
  return transaction.execute(async (trx) => {
    // A migration takes as long as the history is, and the other replicas must wait for it.
    await sql`set local statement_timeout = 0`.execute(trx);
    await sql`select pg_advisory_xact_lock(hashtext(${`${name}.migrations`}))`.execute(trx);

    // `if not exists` needs the right to create schemas even where an administrator has made this one.
    const schemas = await sql`select from pg_namespace where nspname = ${name}`.execute(trx);
    if (schemas.rows.length === 0) await trx.schema.createSchema(name).execute();
    await sql`create table if not exists ${applied} (version integer primary key)`.execute(trx);

    const version = (await sql`select from ${applied}`.execute(trx)).rows.length;
    if (version > migrations.length) {
      throw new Error(
        `this database was written by a newer Berth: schema "${name}" is at version ${version}, and this ` +
          `Berth knows only up to ${migrations.length}. Upgrade Berth, or give it another database.`,
      );
    }
    for (const [i, migration] of migrations.slice(version).entries()) {
      await sql.raw(migration).execute(trx);
      await sql`insert into ${applied} values (${version + i + 1})`.execute(trx);
    }
  });
}
