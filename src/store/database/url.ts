import { unescape as decode } from "node:querystring";
import type { ClientConfig } from "pg";
import { SECOND } from "../../core/base/duration.ts";
import { readTlsTerms, type TlsTerms } from "./tls.ts";

const CONNECT_TIMEOUT_MS = 10 * SECOND;

/** An `@` past the hosts means that a bare `/`, `?` or `#` cut the password short, and spilled the rest. */
const DATABASE_URL = /^postgres(?:ql)?:\/\/(?:([^/?#]*)@)?([^/?#@]*)(?:\/([^?#@]*))?(?:\?([^#@]*))?$/;
const ADDRESS = /^(?:\[([^\]]+)\]|([^:[\]]*))(?::(\d*))?$/;

/** Berth writes, so it takes the first server that lets it, under any of these. */
const SESSION_KINDS = ["any", "read-write", "primary"];

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** What a URL in libpq's form says. pg's own reading knows only one host, and other meanings for `sslmode`. */
export interface DatabaseUrl {
  /** In the order in which to try them. */
  readonly addresses: readonly Address[];
  readonly tls: TlsTerms;
  /** The rest, which holds for every address. */
  readonly config: ClientConfig;
}

/** No error quotes a part that could be of the password. */
export function parseDatabaseUrl(url: string, env: NodeJS.ProcessEnv = process.env): DatabaseUrl {
  const match = DATABASE_URL.exec(url.trim());
  if (!match) throw malformed();
  const [, credentials = "", authority = "", path = "", query = ""] = match;
  const [user = "", ...password] = credentials.split(":").map((part) => decode(part));
  const parameters = Object.fromEntries(new URLSearchParams(query));
  const { host, port, dbname, target_session_attrs, connect_timeout, ...rest } = parameters;

  const sessionKind = target_session_attrs || env.PGTARGETSESSIONATTRS || "any";
  if (!SESSION_KINDS.includes(sessionKind)) {
    throw new Error(
      `Berth writes to its database, so target_session_attrs must be one of ${SESSION_KINDS.join(", ")}`,
    );
  }
  const timeoutSeconds = connect_timeout || env.PGCONNECT_TIMEOUT;
  if (timeoutSeconds && !/^\d+$/.test(timeoutSeconds))
    throw new Error("the database's connect_timeout must be a whole number of seconds");

  const written = authority.split(",").map(splitAddress);
  return {
    addresses: pairUp(
      host || written.map(({ host }) => host).join(",") || env.PGHOST || "",
      port ||
        (written.some(({ port }) => port) ? written.map(({ port }) => port).join(",") : env.PGPORT) ||
        "",
    ),
    tls: readTlsTerms(parameters, env),
    config: {
      user,
      password: password.join(":"),
      database: dbname || decode(path),
      connectionTimeoutMillis: timeoutSeconds ? Number(timeoutSeconds) * SECOND : CONNECT_TIMEOUT_MS,
      ...rest,
    },
  };
}

function splitAddress(address: string): { host: string; port: string } {
  const match = ADDRESS.exec(address);
  if (!match) throw malformed();
  const [, bracketed, plain = "", port = ""] = match;
  return { host: decode(bracketed ?? plain), port };
}

/** One port serves every host. Otherwise each has its own. */
function pairUp(hostList: string, portList: string): Address[] {
  const [hosts, ports] = [hostList.split(","), portList.split(",")];
  if (ports.length > 1 && ports.length !== hosts.length) throw malformed();
  return hosts.map((host, i) => {
    const port = Number((ports[i] ?? ports[0]) || 5432);
    if (!Number.isInteger(port) || port < 1 || port > 65_535) throw malformed();
    return { host: host.trim() || "localhost", port };
  });
}

function malformed(): Error {
  return new Error(
    "the database URL is malformed: write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
      "with commas between several HOST:PORT, and special characters percent-encoded",
  );
}
