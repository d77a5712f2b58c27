import { createHash, randomBytes, timingSafeEqual } from "node:crypto";

export interface Holder {
  readonly role: "cluster" | "submitter";
  readonly name: string;
}

/** A secret names its holder, so there is one hash to compare it with. */
export function newSecret({ role, name }: Holder): string {
  return `${role}.${name}.${randomBytes(32).toString("hex")}`;
}

/** Whose it claims to be. */
export function holderOf(secret: string): Holder | undefined {
  const [, role, name] = /^(cluster|submitter)\.(.+)\.[0-9a-f]{64}$/.exec(secret) ?? [];
  return name === undefined ? undefined : { role: role as Holder["role"], name };
}

/** A slow hash would add nothing, as what is stored is the hash of 256 random bits. */
export function hashOf(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

export function hasHash(secret: string, hash: string): boolean {
  return timingSafeEqual(Buffer.from(hashOf(secret)), Buffer.from(hash));
}
