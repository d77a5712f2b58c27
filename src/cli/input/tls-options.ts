import type { Command } from "commander";
import type { Logger } from "pino";
import type { Address } from "../../config/address.ts";
import type { TlsFiles } from "../../http/certificate.ts";
import { isLoopback } from "../../http/loopback.ts";

export interface TlsOptions {
  readonly tlsCert?: string;
  readonly tlsKey?: string;
}

export function withTlsOptions(command: Command): Command {
  return command
    .option("--tls-cert <file>", "serve over TLS, with this certificate chain in PEM")
    .option("--tls-key <file>", "the certificate's private key");
}

export function tlsFilesIn({ tlsCert: cert, tlsKey: key }: TlsOptions): TlsFiles | undefined {
  if (!cert !== !key) throw new Error("--tls-cert and --tls-key go together");
  return cert && key ? { cert, key } : undefined;
}

export function warnIfInTheClear({ host }: Address, tls: TlsFiles | undefined, log: Logger): void {
  if (!tls && !isLoopback(host))
    log.warn(`tokens reach ${host} in the clear; pass --tls-cert and --tls-key, unless a mesh encrypts them`);
}
