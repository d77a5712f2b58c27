import { cp, readFile } from "node:fs/promises";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { expect } from "vitest";
import { type Postgres, query } from "../../support/postgres.ts";
import type { Recording, ServiceName } from "./recording.ts";

/** Puts a recording's data where the release had it, and returns the flag that leads each service there. */
export type Restore = (recording: Recording, scratch: string) => Promise<Record<ServiceName, string>>;

export function onServer(postgres: () => Postgres): Restore {
  return async ({ sql }) => {
    const url = await postgres().createDatabase();
    await query(url, sql);
    const flag = `--database-url=${url}`;
    return { scheduler: flag, hub: flag, provider: flag };
  };
}

export const inFolders: Restore = async ({ sql, embedded }, scratch) => {
  const data = join(scratch, "restored");
  const blank = process.env.BERTH_TEST_BLANK_DATA;
  if (blank) await cp(join(blank, "postgres"), data, { recursive: true });
  const pglite = await PGlite.create(data);
  await pglite.exec(sql);
  const { rows } = await pglite.query<{ database: string }>("select current_database() as database");
  await pglite.close();

  const majorVersion = (await readFile(join(data, "PG_VERSION"), "utf8")).trim();
  expect({ majorVersion, ...rows[0] }, "this PGlite cannot read the release's real folders").toEqual(
    embedded,
  );

  const copyFor = async (service: ServiceName): Promise<string> => {
    await cp(data, join(scratch, service, "postgres"), { recursive: true });
    return `--data-dir=${join(scratch, service)}`;
  };
  const [scheduler, hub, provider] = await Promise.all([
    copyFor("scheduler"),
    copyFor("hub"),
    copyFor("provider"),
  ]);
  return { scheduler, hub, provider };
};
