import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { chown, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import type { User } from "../../src/sandbox/daemon.ts";
import { freePort } from "../../src/sandbox/free-port.ts";
import { Supervisor } from "../../src/sandbox/supervisor.ts";
import { findOrInstall } from "../../src/sandbox/toolset.ts";
import { useComponent } from "./component.ts";

const run = promisify(execFile);

const VERSION = "15.18";
/** Postgres refuses to run as root, so for root it runs as `nobody`. */
const USER: User | undefined = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
/** Postgres's "immediate" shutdown: no checkpoint, but unlike a kill it frees its shared memory. */
const SHUT_DOWN = "SIGQUIT";

type Programs = Record<"initdb" | "postgres" | "psql" | "pg_basebackup" | "pg_dump" | "pg_restore", string>;

export interface Postgres {
  readonly crashed: Promise<Error>;
  readonly port: number;
  /** Returns the URL of a new, empty database. */
  createDatabase(): Promise<string>;
  /** Abruptly, as in an outage. */
  stopServer(): Promise<void>;
  /** Brings it back on the same port, with the same data. */
  startServer(): Promise<void>;
  /** Ends the server and removes its data. */
  stop(): Promise<void>;
}

/** Runs one throwaway Postgres server for the tests of this file or `describe` block. */
export function usePostgres(): () => Postgres {
  return useComponent(() => startPostgres());
}

interface Options {
  /** Only with this does a commit wait for the disk. */
  readonly fsync?: boolean;
  /** The URL of a server, of which this one is a streaming standby. */
  readonly standbyOf?: string;
  /** Written into its data folder before it starts, by name. */
  readonly files?: Readonly<Record<string, string>>;
}

/** The caller must `stop` it. */
export async function startPostgres(options: Options = {}): Promise<Postgres> {
  const programs = await findPostgres();
  const supervisor = await Supervisor.create("berth-postgres-", USER);
  try {
    return await startServer(supervisor, programs, options);
  } catch (error) {
    await supervisor.stop();
    throw error;
  }
}

async function startServer(
  supervisor: Supervisor,
  { initdb, postgres, pg_basebackup }: Programs,
  { fsync = false, standbyOf, files = {} }: Options,
): Promise<Postgres> {
  const data = join(supervisor.dir, "data");
  const port = await freePort();
  const urlOf = (database: string) => `postgres://postgres@127.0.0.1:${port}/${database}`;

  const initFlags = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"];
  const copyFlags = [`--dbname=${standbyOf}`, "--write-recovery-conf", "--checkpoint=fast", "--no-sync"];
  const [program, makeFlags] = standbyOf ? [pg_basebackup, copyFlags] : [initdb, initFlags];
  await run(program, [`--pgdata=${data}`, ...makeFlags], { ...USER, cwd: supervisor.dir });
  for (const [name, text] of Object.entries(files)) {
    await writeFile(join(data, name), text, { mode: 0o600 });
    if (USER) await chown(join(data, name), USER.uid, USER.gid);
  }

  const flags = [
    "-D",
    data,
    "-h",
    "127.0.0.1",
    `--port=${port}`,
    "--unix-socket-directories=",
    `--fsync=${fsync}`,
  ];
  const start = () => supervisor.start(postgres, flags, () => query(urlOf("postgres"), "select 1"));
  let server = await start();

  return {
    crashed: supervisor.crashed,
    port,
    async createDatabase() {
      const name = `test_${randomUUID().replaceAll("-", "")}`;
      await query(urlOf("postgres"), `create database ${name}`);
      return urlOf(name);
    },
    stopServer: () => server.stop(SHUT_DOWN),
    async startServer() {
      server = await start();
    },
    async stop() {
      await server.stop(SHUT_DOWN);
      await supervisor.stop();
    },
  };
}

/** Runs one statement on a connection of its own, and returns its rows. */
export async function query(url: string, sql: string): Promise<unknown[]> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

export function findPostgres(): Promise<Programs> {
  return findOrInstall(
    {
      title: "the tests' Postgres server",
      folder: `postgresql-${VERSION}`,
      packages: [`postgresql=${VERSION}`],
      programs: ["initdb", "postgres", "psql", "pg_basebackup", "pg_dump", "pg_restore"],
    },
    // `nobody` cannot enter root's home.
    USER ? { ...process.env, XDG_CACHE_HOME: "/var/cache" } : process.env,
  );
}
