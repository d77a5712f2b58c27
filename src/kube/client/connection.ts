/** Where an API server is, and how to prove who we are to it. */
export interface Connection {
  /** May carry a path prefix, as it does behind a gateway. */
  readonly server: string;
  readonly tlsServerName?: string;
  readonly insecureSkipTlsVerify?: boolean;
  readonly proxyUrl?: string;
  /** Reads files and runs plugins anew at each call, so keep the answer until `refreshAt`. */
  credentials?(signal?: AbortSignal): Promise<Credentials>;
}

/** The parts of a connection that can rotate under a running process. Certificates and keys are PEM. */
export interface Credentials {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly token?: string;
  /** Basic authentication and impersonation. */
  readonly headers?: Readonly<Record<string, string | string[]>>;
  /** In milliseconds since the epoch. Without it, they serve until the server refuses them. */
  readonly refreshAt?: number;
}
