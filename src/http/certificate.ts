import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { Server } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { createSecureContext } from "node:tls";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { SECOND } from "../core/base/duration.ts";

/** Also how long the other replicas have to learn of a new certificate before it is presented. */
const CHECK_EVERY_MS = 2 * SECOND;

export interface TlsFiles {
  readonly cert: string;
  readonly key: string;
}

/** In PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** A server's certificate, from files that something else renews. */
export class ApiCertificate {
  presented: KeyPair;
  #next: KeyPair;
  readonly #files: TlsFiles;

  static async load(files: TlsFiles): Promise<ApiCertificate> {
    return new ApiCertificate(files, await read(files));
  }

  private constructor(files: TlsFiles, pair: KeyPair) {
    this.#files = files;
    this.presented = pair;
    this.#next = pair;
  }

  get end(): number {
    return Date.parse(new X509Certificate(this.presented.cert).validTo);
  }

  /** What other replicas are to trust: without its issuers, which vouch for others too. */
  get published(): string[] {
    return [...new Set([this.presented, this.#next].map(({ cert }) => new X509Certificate(cert).toString()))];
  }

  async keepFresh(server: Server, log: Logger, signal: AbortSignal): Promise<void> {
    let complaint: string | undefined;
    while (await sleep(CHECK_EVERY_MS, true, { signal }).catch(() => false)) {
      if (!isDeepStrictEqual(this.#next, this.presented)) {
        this.presented = this.#next;
        server.setSecureContext(this.presented);
        complaint = undefined;
        log.info("the API has a new certificate");
      }
      this.#next = await read(this.#files).catch(({ message }: Error) => {
        if (message !== complaint) log.warn(`${message}; the API keeps the certificate that it has`);
        complaint = message;
        return this.presented;
      });
    }
  }
}

async function read(files: TlsFiles): Promise<KeyPair> {
  try {
    const pair = { cert: await readFile(files.cert, "utf8"), key: await readFile(files.key, "utf8") };
    // Files that are half replaced do not match. Empty ones would pass for none.
    if (!pair.cert || !pair.key) throw new Error("one is empty");
    createSecureContext(pair);
    return pair;
  } catch (error) {
    throw new Error(
      `cannot use --tls-cert ${files.cert} and --tls-key ${files.key}: ${(error as Error).message}`,
    );
  }
}
