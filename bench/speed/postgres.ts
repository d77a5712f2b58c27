import { startPostgres } from "../../test/support/postgres.ts";

/** A new server that, unlike the tests', waits for the disk. */
export async function withPostgres<T>(use: (url: string) => Promise<T>): Promise<T> {
  const postgres = await startPostgres({ fsync: true });
  try {
    return await use(await postgres.createDatabase());
  } finally {
    await postgres.stop();
  }
}
