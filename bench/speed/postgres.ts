import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { findProgram } from "../../src/sandbox/binaries.ts";
import { freePort } from "../../src/sandbox/free-port.ts";
import { Supervisor } from "../../src/sandbox/supervisor.ts";

/** A new server with the default settings, so that unlike the tests' it waits for the disk. */
export async function withPostgres<T>(use: (url: string) => Promise<T>): Promise<T> {
  const debian = "/usr/lib/postgresql";
  const versions = existsSync(debian) ? readdirSync(debian).map((it) => join(debian, it, "bin")) : [];
  const initdb = findProgram("initdb", [...(process.env.PATH?.split(delimiter) ?? []), ...versions]);
  if (!initdb) throw new Error("this benchmark needs a Postgres server, with initdb on PATH");
  // Postgres refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
  const supervisor = await Supervisor.create("berth-postgres-", user);
  try {
    const [data, port] = [join(supervisor.dir, "data"), await freePort()];
    const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
    await promisify(execFile)(
      initdb,
      [data, "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync"],
      { ...user, cwd: supervisor.dir },
    );
    const flags = ["-D", data, "-h", "127.0.0.1", `--port=${port}`, "--unix-socket-directories="];
    const server = await supervisor.start(join(dirname(initdb), "postgres"), flags, async () => {
      const client = new pg.Client(url);
      await client.connect();
      await client.end();
    });
    return await use(url).finally(() => server.stop("SIGQUIT"));
  } finally {
    await supervisor.stop();
  }
}
