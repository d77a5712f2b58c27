import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { sql } from "kysely";
import { afterAll, afterEach, beforeEach, expect, test, vi } from "vitest";
import { openDatabase } from "../../src/store/database/open.ts";
import { useComponent } from "../support/component.ts";
import { findPostgres, query, startPostgres, usePostgres } from "../support/postgres.ts";
import { QUIET } from "./setup.ts";

const folder = mkdtempSync(join(tmpdir(), "berth-tls-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** Makes `NAME.crt` and `NAME.key`. */
function certify(name: string, ...flags: string[]): void {
  const request = "req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(" ");
  const files = ["-subj", `/CN=${name}`, "-keyout", `${name}.key`, "-out", `${name}.crt`];
  execFileSync("openssl", [...request, ...files, ...flags], { cwd: folder, stdio: "pipe" });
}
const SIGNED = ["-CA", "ours.crt", "-CAkey", "ours.key"];
certify("ours");
certify("other");
certify("server", ...SIGNED, "-addext", "subjectAltName=DNS:localhost");
certify("certified", ...SIGNED);

const read = (name: string) => readFileSync(join(folder, name), "utf8");
const plain = usePostgres();
const secure = useComponent(
  () =>
    startPostgres({
      files: {
        "server.crt": read("server.crt"),
        "server.key": read("server.key"),
        "ours.crt": read("ours.crt"),
        "postgresql.auto.conf": "ssl = on\nssl_ca_file = 'ours.crt'\n",
        "pg_hba.conf": [
          "host all postgres all trust",
          "hostssl all tls_only all trust",
          "hostnossl all clear_only all trust",
          "hostssl all certified all cert\n",
        ].join("\n"),
      },
    }),
  ({ port }) =>
    query(
      `postgres://postgres@127.0.0.1:${port}/postgres`,
      ["tls_only", "clear_only", "certified"].map((role) => `create user ${role} superuser`).join(";"),
    ),
);

// The developer's own ~/.postgresql must not count.
beforeEach(() => void vi.stubEnv("HOME", mkdtempSync(join(folder, "home-"))));
afterEach(() => void vi.unstubAllEnvs());

const TRANSPORT =
  "select case when ssl then 'tls' else 'clear' end as transport from pg_stat_ssl where pid = pg_backend_pid()";

async function byBerth(databaseUrl: string): Promise<string> {
  const { db, close } = await openDatabase({ databaseUrl }, { name: "tls", migrations: [] }, QUIET);
  return (await sql.raw(TRANSPORT).execute(db).finally(close)).rows[0].transport;
}

async function byLibpq(url: string): Promise<string> {
  const { psql } = await findPostgres();
  return (await promisify(execFile)(psql, ["-XAtw", "-c", TRANSPORT, url])).stdout.trim();
}

function urlOf(server, who: string, parameters: string): string {
  return `postgres://${who}:${server().port}/postgres?${parameters.replace(/\w+\.(crt|key)/g, `${folder}/$&`)}`;
}

const [BY_NAME, BY_ADDRESS] = ["postgres@localhost", "postgres@127.0.0.1"];

test.each([
  ["secure", BY_ADDRESS, "", "tls"],
  ["plain", BY_ADDRESS, "", "clear"],
  ["secure", BY_ADDRESS, "sslmode=disable", "clear"],
  ["secure", "tls_only@127.0.0.1", "sslmode=disable", /no pg_hba.conf entry/],
  ["secure", BY_ADDRESS, "sslmode=allow", "clear"],
  ["secure", "tls_only@127.0.0.1", "sslmode=allow", "tls"],
  ["secure", BY_ADDRESS, "sslmode=prefer", "tls"],
  ["secure", "clear_only@127.0.0.1", "sslmode=prefer", "clear"],
  ["secure", BY_ADDRESS, "sslmode=prefer&sslrootcert=other.crt", "clear"],
  ["plain", BY_ADDRESS, "sslmode=prefer", "clear"],
  ["secure", BY_ADDRESS, "sslmode=require", "tls"],
  ["secure", BY_ADDRESS, "sslmode=require&sslrootcert=ours.crt", "tls"],
  ["secure", BY_ADDRESS, "sslmode=require&sslrootcert=other.crt", /certificate/],
  ["plain", BY_ADDRESS, "sslmode=require", /does not support SSL/],
  ["secure", BY_ADDRESS, "sslmode=verify-ca&sslrootcert=ours.crt", "tls"],
  ["secure", BY_NAME, "sslmode=verify-ca&sslrootcert=other.crt", /certificate/],
  ["secure", BY_NAME, "sslmode=verify-ca", /needs sslrootcert/],
  ["secure", BY_NAME, "sslmode=verify-full&sslrootcert=ours.crt", "tls"],
  ["secure", BY_ADDRESS, "sslmode=verify-full&sslrootcert=ours.crt", /does not match/],
  ["secure", BY_NAME, "sslmode=verify-full", /certificate/],
  ["secure", BY_NAME, "sslmode=verify-full&sslrootcert=missing.crt", /cannot read .* sslrootcert/],
  ["secure", "certified@127.0.0.1", "sslcert=certified.crt&sslkey=certified.key", "tls"],
  ["secure", "certified@127.0.0.1", "sslmode=require", /requires a valid client certificate/],
  ["secure", BY_NAME, "sslmode=verify", /sslmode must be one of/],
])("the %s server, as %s, with %j: %s, as for libpq", async (server, who, parameters, outcome) => {
  const url = urlOf({ plain, secure }[server], who, parameters);
  if (typeof outcome === "string")
    expect([await byBerth(url), await byLibpq(url)]).toEqual([outcome, outcome]);
  else {
    await expect(byBerth(url)).rejects.toThrow(outcome);
    await expect(byLibpq(url)).rejects.toThrow();
  }
});

test("takes the mode from PGSSLMODE, and the authority from ~/.postgresql", async () => {
  vi.stubEnv("PGSSLMODE", "verify-ca");
  mkdirSync(join(process.env.HOME, ".postgresql"));
  cpSync(join(folder, "ours.crt"), join(process.env.HOME, ".postgresql", "root.crt"));
  expect(await byBerth(urlOf(secure, BY_ADDRESS, ""))).toBe("tls");
  await expect(byBerth(urlOf(plain, BY_ADDRESS, ""))).rejects.toThrow(/does not support SSL/);
  expect(await byBerth(urlOf(secure, BY_ADDRESS, "sslmode=disable"))).toBe("clear");
});

test("node-postgres's ssl=true still verifies", async () => {
  await expect(byBerth(urlOf(secure, BY_NAME, "ssl=true"))).rejects.toThrow(/certificate/);
  expect(await byBerth(urlOf(secure, BY_NAME, "ssl=true&sslrootcert=ours.crt"))).toBe("tls");
});
