import { createSecureContext, type SecureContext } from "node:tls";
import { buildConnector, type Dispatcher, Pool, ProxyAgent } from "undici";
import { SECOND } from "../../core/base/duration.ts";
import type { Connection, Credentials } from "./connection.ts";

export const MAX_CONNECTIONS = 64;
/** Below the idle limits of the API server (90 s) and of common load balancers (60 s), so we hang up first. */
const KEEP_ALIVE_MS = 30 * SECOND;
const FAILED_REFRESH_PAUSE_MS = 5 * SECOND;

/** All that a request needs, worked out once for each set of credentials. */
export interface Session {
  readonly credentials: Credentials;
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly secureContext: SecureContext;
  readonly pool: Dispatcher;
}

/** Owns the sockets to one API server, and keeps the credentials that they carry fresh. */
export class Transport {
  readonly #connection: Connection;
  readonly #closed: AbortSignal;
  readonly #dispatchers = new Set<Dispatcher>();
  /** The last TLS session of each set of certificates. */
  readonly #tickets = new WeakMap<SecureContext, Buffer>();
  #session: Session | undefined;
  #refreshAt = 0;
  #refreshing: Promise<Session> | undefined;

  constructor(connection: Connection, closed: AbortSignal) {
    this.#connection = connection;
    this.#closed = closed;
  }

  async session(): Promise<Session> {
    const current = this.#session;
    if (current && Date.now() < this.#refreshAt) return current;
    try {
      return await this.#refresh();
    } catch (error) {
      if (!current) throw error;
      // A file may be half-way through its rotation. The old credentials serve until they are refused.
      this.#refreshAt = Date.now() + FAILED_REFRESH_PAUSE_MS;
      return current;
    }
  }

  /** Replaces a session that the server refused, once, however many requests it was refused for. */
  async renew(refused: Session): Promise<void> {
    if (refused === this.#session) await this.#refresh();
  }

  /** Connections that nothing else shares. Hand them back with `release`. */
  open(secureContext: SecureContext): Dispatcher {
    this.#closed.throwIfAborted();
    const { server, proxyUrl, tlsServerName, insecureSkipTlsVerify } = this.#connection;
    const tls = { secureContext, servername: tlsServerName, rejectUnauthorized: !insecureSkipTlsVerify };
    // HTTP/2 binds no faster against a real API server, and costs about half as much CPU again.
    const limits = { connections: MAX_CONNECTIONS, keepAliveTimeout: KEEP_ALIVE_MS, allowH2: false };
    const dispatcher = proxyUrl
      ? new ProxyAgent({ ...limits, uri: proxyUrl, requestTls: tls })
      : new Pool(new URL(server).origin, { ...limits, connect: this.#resuming(tls) });
    this.#dispatchers.add(dispatcher);
    return dispatcher;
  }

  /** Hangs up once the requests in flight have ended. */
  release(dispatcher: Dispatcher): void {
    dispatcher.close(() => this.#dispatchers.delete(dispatcher));
  }

  async destroy(): Promise<void> {
    await Promise.all([...this.#dispatchers].map((dispatcher) => dispatcher.destroy(this.#closed.reason)));
  }

  /** Every watch and every binding in flight has a connection, and resuming a session spares most of a handshake. */
  #resuming(tls: buildConnector.BuildOptions & { secureContext: SecureContext }): buildConnector.connector {
    const { secureContext } = tls;
    return (target, callback) =>
      buildConnector({ ...tls, maxCachedSessions: 0, session: this.#tickets.get(secureContext) })(
        target,
        (...result) => {
          result[1]?.once("session", (ticket: Buffer) => this.#tickets.set(secureContext, ticket));
          callback(...result);
        },
      );
  }

  #refresh(): Promise<Session> {
    this.#refreshing ??= this.#load().finally(() => {
      this.#refreshing = undefined;
    });
    return this.#refreshing;
  }

  async #load(): Promise<Session> {
    const credentials = (await this.#connection.credentials?.(this.#closed)) ?? {};
    const { secureContext, pool } = this.#connectionsFor(credentials);
    const headers = {
      accept: "application/json",
      // The API server also records this as the manager of the fields that we write.
      "user-agent": "berth",
      ...credentials.headers,
      ...(credentials.token && { authorization: `Bearer ${credentials.token}` }),
    };
    this.#refreshAt = credentials.refreshAt ?? Number.POSITIVE_INFINITY;
    this.#session = { credentials, headers, secureContext, pool };
    return this.#session;
  }

  /** A new token travels over the old connections; a new certificate needs new handshakes. */
  #connectionsFor({ ca, cert, key }: Credentials): Pick<Session, "secureContext" | "pool"> {
    const old = this.#session;
    if (old && old.credentials.ca === ca && old.credentials.cert === cert) return old;
    // Loading Node's own authorities stalls the process, and a server without TLS has no use for them.
    const plain = new URL(this.#connection.server).protocol === "http:";
    const secureContext = createSecureContext({ ca: plain ? [] : ca, cert, key });
    const pool = this.open(secureContext);
    if (old) this.release(old.pool);
    return { secureContext, pool };
  }
}
