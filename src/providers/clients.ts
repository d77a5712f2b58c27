import { createHash, timingSafeEqual } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { IncomingHttpHeaders } from "node:http";
import type { Logger } from "pino";
import { bearerIn } from "../http/bearer.ts";
import { isLoopback } from "../http/loopback.ts";
import { Problem } from "../http/problem.ts";

/** Leases belong to its name, so they outlive its token. */
export interface Client {
  readonly name: string;
  readonly tokenFile: string;
}

/** Names the caller, or rejects with a `Problem`. */
export type Identify = (headers: IncomingHttpHeaders) => Promise<string>;

export async function admitClients(clients: readonly Client[], host: string, log: Logger): Promise<Identify> {
  if (clients.length === 0) return admitLoopback(host);

  const taken = new Map<string, string>();
  for (const client of clients) {
    for (const token of await tokensOf(client)) {
      const other = taken.get(token) ?? client.name;
      if (other !== client.name)
        throw new Error(`clients "${other}" and "${client.name}" have the same token`);
      taken.set(token, client.name);
    }
  }

  return async (headers) => {
    const token = bearerIn(headers);
    if (!token) throw new Problem(401, "a bearer token is needed");
    const given = digest(token);
    let caller: string | undefined;
    for (const client of clients) {
      // Read for every call, so that a token can be replaced or withdrawn without a restart.
      const tokens = await tokensOf(client).catch(({ message }: Error) => log.warn(message));
      for (const known of tokens ?? []) if (timingSafeEqual(digest(known), given)) caller ??= client.name;
    }
    if (caller === undefined) throw new Problem(401, "this token is not accepted");
    return caller;
  };
}

function admitLoopback(listenHost: string): Identify {
  if (!isLoopback(listenHost)) {
    throw new Error(
      `to listen on ${listenHost}, which is not loopback, the config needs clients with tokens`,
    );
  }
  // A web page that has pointed its own name at this address still sends that name.
  return async ({ host = "" }) => {
    if (isLoopback(host.replace(/:\d+$/, ""))) return "";
    throw new Problem(403, "without clients, the Host header must name a loopback address");
  };
}

/** One a line, so that an old and a new one can overlap. */
async function tokensOf({ name, tokenFile }: Client): Promise<string[]> {
  const text = await readFile(tokenFile, "utf8").catch(({ message }: Error) => {
    throw new Error(`client "${name}": ${message}`);
  });
  const tokens = text.split("\n").flatMap((line) => line.trim() || []);
  // Otherwise each word of a comment would be a token.
  if (tokens.length > 0 && tokens.every((token) => /^[!-~]+$/.test(token))) return tokens;
  throw new Error(`client "${name}": ${tokenFile} must hold one token on each line, and nothing else`);
}

/** Equal lengths, as the comparison needs. */
function digest(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}
