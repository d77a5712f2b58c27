import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { DAY } from "../../core/base/duration.ts";
import { AUTHORITY_LIFE_MS, type KeyPair, type Keyring, renewed } from "./keyring.ts";

const START = Date.parse("2026-03-04T12:00:00Z");
const WANTED = { hosts: ["berth.system.svc", "127.0.0.1"], lifetimeMs: 90 * DAY };

function signerOf({ authorities, server }: Keyring): KeyPair | undefined {
  const cert = new X509Certificate(server.cert);
  return authorities.find((authority) => cert.verify(new X509Certificate(authority.cert).publicKey));
}

test("a certificate names every host, and is kept until a third of its life is left", async () => {
  const first = await renewed({}, WANTED, START);
  expect(new X509Certificate(first.server.cert).subjectAltName).toBe(
    "DNS:berth.system.svc, IP Address:127.0.0.1",
  );
  expect(await renewed(first, WANTED, START + 59 * DAY)).toEqual(first);

  const next = await renewed(first, WANTED, START + 61 * DAY);
  expect(next.server).not.toEqual(first.server);
  expect(signerOf(next)).toEqual(first.authorities[0]);
});

test("a certificate is replaced at once for a new host, or if its authority is lost", async () => {
  const first = await renewed({}, WANTED, START);
  const moved = await renewed(first, { ...WANTED, hosts: ["berth.example.com"] }, START);
  expect(new X509Certificate(moved.server.cert).checkHost("berth.example.com")).toBeDefined();
  expect(signerOf(await renewed({ server: first.server }, WANTED, START))).toBeDefined();
});

test("an authority's successor is trusted for years before it signs", async () => {
  const first = await renewed({}, WANTED, START);
  const midway = await renewed(first, WANTED, START + AUTHORITY_LIFE_MS / 2 + DAY);
  const [old, successor] = midway.authorities;
  expect([old, signerOf(midway)]).toEqual([first.authorities[0], old]);

  const late = await renewed(midway, WANTED, START + AUTHORITY_LIFE_MS - 30 * DAY);
  expect(signerOf(late)).toEqual(successor);
  expect((await renewed(late, WANTED, START + AUTHORITY_LIFE_MS + DAY)).authorities).not.toContainEqual(old);
});
