import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";

// TLS as libpq has it: https://www.postgresql.org/docs/current/libpq-ssl.html

const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;

/** The parameters that name a file, and what it is called in `~/.postgresql` if they are left out. */
const FILES = {
  sslrootcert: "root.crt",
  sslcrl: "root.crl",
  sslcert: "postgresql.crt",
  sslkey: "postgresql.key",
} as const;

/** node-postgres's own `ssl` parameter. */
const MODE_BY_SSL: Readonly<Record<string, string>> = {
  true: "verify-full",
  1: "verify-full",
  false: "disable",
  0: "disable",
  "no-verify": "require",
};

type FileParameter = keyof typeof FILES;

export interface TlsTerms {
  readonly mode: (typeof MODES)[number];
  readonly paths: Readonly<Record<FileParameter, string | undefined>>;
  readonly passphrase: string | undefined;
}

export function readTlsTerms(parameters: Readonly<Record<string, string>>, env: NodeJS.ProcessEnv): TlsTerms {
  Object.keys(parameters).forEach(refuseNearMiss);
  const given = (name: string): string | undefined =>
    parameters[name] || env[`PG${name.toUpperCase()}`] || undefined;
  const paths = {
    sslrootcert: given("sslrootcert"),
    sslcrl: given("sslcrl"),
    sslcert: given("sslcert"),
    sslkey: given("sslkey"),
  };
  const publicRoots = paths.sslrootcert === "system";
  const { sslmode, ssl, sslpassword } = parameters;
  const asked = sslmode || (ssl && (MODE_BY_SSL[ssl] ?? ssl)) || env.PGSSLMODE;
  const name = asked === "no-verify" ? "require" : asked || (publicRoots ? "verify-full" : "prefer");
  const mode = MODES.find((known) => known === name);
  if (!mode) throw new Error(`the database's sslmode must be one of ${MODES.join(", ")}`);
  // Anybody can get a certificate from a public authority, so only its name proves something.
  if (publicRoots && mode !== "verify-full") throw new Error("sslrootcert=system needs sslmode=verify-full");
  return { mode, paths, passphrase: sslpassword };
}

/** pg passes over a parameter that it does not know, so `sslMode=verify-full` would leave the server unchecked. */
function refuseNearMiss(written: string): void {
  const meant = written.toLowerCase().replace(/[^a-z]/g, "");
  if (meant !== written && (meant === "sslmode" || Object.hasOwn(FILES, meant)))
    throw new Error(`the database URL must spell ${meant} just so, in lower case and as one word`);
}

/** The ways to connect, in the order in which to try them. `false` is in the clear. Files are read anew each time. */
export async function transportsFor(terms: TlsTerms): Promise<(ConnectionOptions | false)[]> {
  if (terms.mode === "disable") return [false];
  const tls = await tlsOptions(terms);
  if (terms.mode === "allow") return [false, tls];
  return terms.mode === "prefer" ? [tls, false] : [tls];
}

async function tlsOptions({ mode, paths, passphrase }: TlsTerms): Promise<ConnectionOptions> {
  const read = (parameter: FileParameter): Promise<Buffer | undefined> =>
    readFile(paths[parameter] ?? join(homedir(), ".postgresql", FILES[parameter])).catch((error: Error) => {
      if (paths[parameter] === undefined) return undefined;
      throw new Error(`cannot read the database's ${parameter}: ${error.message}`);
    });
  const ca = paths.sslrootcert === "system" ? undefined : await read("sslrootcert");
  if (!ca && mode === "verify-ca")
    throw new Error("sslmode=verify-ca needs sslrootcert, the file of the authority to trust");
  const cert = await read("sslcert");
  const key = cert && (await read("sslkey"));
  if (cert && !key) throw new Error("the database's sslcert needs an sslkey");

  const options = { ca, crl: ca && (await read("sslcrl")), cert, key, passphrase };
  // Given an authority, every mode checks that it signed the certificate. Only the last checks the name.
  return mode === "verify-full"
    ? { ...options, rejectUnauthorized: true }
    : { ...options, rejectUnauthorized: ca !== undefined, checkServerIdentity: () => undefined };
}
