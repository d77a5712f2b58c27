import "reflect-metadata";
import { createPrivateKey, KeyObject, randomUUID, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import { DAY, HOUR } from "../../core/base/duration.ts";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
export const AUTHORITY_LIFE_MS = 3650 * DAY;
/** A certificate is dated back by this, for clocks that are behind. */
const SKEW_MS = HOUR;

/** In PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

export interface Keyring {
  /** All are trusted. The oldest comes first. */
  readonly authorities: readonly KeyPair[];
  readonly server: KeyPair;
}

export interface Wanted {
  readonly hosts: readonly string[];
  readonly lifetimeMs: number;
}

/** Brings a keyring up to date, keeping whatever is still good. */
export async function renewed(old: Partial<Keyring>, wanted: Wanted, now: number): Promise<Keyring> {
  const authorities = await renewedAuthorities(old.authorities ?? [], now);
  return { authorities, server: await renewedServer(old.server, authorities, wanted, now) };
}

/**
 * A probe trusts the authorities of the day that its pod was made, and can be told of no other. So an
 * authority's successor is published when half of its life is over, and signs nothing until the rest is.
 */
export async function renewedAuthorities(old: readonly KeyPair[], now: number): Promise<KeyPair[]> {
  const authorities = old.filter((authority) => expiryOf(authority) > now);
  if (!authorities.some((authority) => expiryOf(authority) > now + AUTHORITY_LIFE_MS / 2))
    authorities.push(await makeAuthority(now));
  return authorities;
}

/** @param authorities as `renewedAuthorities` gives them */
export async function renewedServer(
  old: KeyPair | undefined,
  authorities: readonly KeyPair[],
  wanted: Wanted,
  now: number,
): Promise<KeyPair> {
  if (old && (await serves(old, authorities, wanted, now))) return old;
  const signer = authorities.find((authority) => expiryOf(authority) > now + wanted.lifetimeMs)!;
  return issue(signer, wanted, now);
}

function expiryOf({ cert }: KeyPair): number {
  return new x509.X509Certificate(cert).notAfter.getTime();
}

async function serves(
  server: KeyPair,
  authorities: readonly KeyPair[],
  { hosts, lifetimeMs }: Wanted,
  now: number,
): Promise<boolean> {
  const cert = new x509.X509Certificate(server.cert);
  const names = cert.getExtension(x509.SubjectAlternativeNameExtension)?.names.items ?? [];
  const signer = authorities
    .map((authority) => new x509.X509Certificate(authority.cert))
    .find(({ subject }) => subject === cert.issuer);
  return (
    expiryOf(server) > now + lifetimeMs / 3 &&
    hosts.every((host) => names.some(({ value }) => value === host)) &&
    signer !== undefined &&
    cert.verify({ publicKey: signer, signatureOnly: true })
  );
}

async function makeAuthority(now: number): Promise<KeyPair> {
  const keys = await makeKeys();
  const cert = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=Berth authority ${randomUUID()}`,
    notBefore: new Date(now - SKEW_MS),
    notAfter: new Date(now + AUTHORITY_LIFE_MS),
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return inPem(cert, keys);
}

async function issue(signer: KeyPair, { hosts, lifetimeMs }: Wanted, now: number): Promise<KeyPair> {
  const keys = await makeKeys();
  const signerKey = createPrivateKey(signer.key).export({ type: "pkcs8", format: "der" });
  const issuer = new x509.X509Certificate(signer.cert);
  const cert = await x509.X509CertificateGenerator.create({
    subject: "CN=Berth",
    issuer: issuer.subject,
    notBefore: new Date(now - SKEW_MS),
    notAfter: new Date(now + lifetimeMs),
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey("pkcs8", signerKey, ALGORITHM, false, ["sign"]),
    signingAlgorithm: ALGORITHM,
    extensions: [
      // Strict clients, such as Python's from 3.13, refuse a chain without key identifiers.
      await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(
        hosts.map((value): x509.JsonGeneralName => ({ type: isIP(value) ? "ip" : "dns", value })),
      ),
    ],
  });
  return inPem(cert, keys);
}

function makeKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
}

function inPem(cert: x509.X509Certificate, { privateKey }: webcrypto.CryptoKeyPair): KeyPair {
  const key = KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" });
  return { cert: `${cert.toString("pem")}\n`, key: `${key}` };
}
