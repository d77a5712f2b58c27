import { readFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import type { V1Secret } from "@kubernetes/client-node";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { ApiError, type KubeClient } from "../client/client.ts";
import { type KeyPair, type Keyring, renewed, type Wanted } from "./keyring.ts";

/** What the listener presents, and what its clients are to trust. */
export interface Identity extends KeyPair {
  readonly ca: string;
}

export interface Certificates {
  readonly checkEveryMs: number;
  current(): Promise<Identity>;
}

/** From files that something else renews, such as cert-manager. */
export function givenCertificates(files: {
  certFile: string;
  keyFile: string;
  caFile: string;
}): Certificates {
  return {
    checkEveryMs: 2 * SECOND,
    current: async () => ({
      cert: await readFile(files.certFile, "utf8"),
      key: await readFile(files.keyFile, "utf8"),
      ca: await readFile(files.caFile, "utf8"),
    }),
  };
}

/** Kept in a Secret, so that a restart and every replica have the same. Of two who write it, one fails and reads again. */
export function ownCertificates(
  client: KubeClient,
  { namespace, name }: { namespace: string; name: string },
  wanted: Wanted,
): Certificates {
  const secrets = `/api/v1/namespaces/${namespace}/secrets`;
  return {
    checkEveryMs: Math.min(MINUTE, wanted.lifetimeMs / 10),
    async current() {
      const secret = await client.get<V1Secret>(`${secrets}/${name}`).catch((error) => {
        if (!(error instanceof ApiError && error.status === 404)) throw error;
      });
      const old = unpack(secret?.data ?? {});
      if (old.server && old.authorities?.length === 0)
        throw new Error(`Secret ${namespace}/${name} holds a certificate that is not Berth's; name another`);
      const keyring = await renewed(old, wanted, Date.now());
      const data = { ...secret?.data, ...pack(keyring) };
      if (!secret) await client.post(secrets, { metadata: { name }, type: "kubernetes.io/tls", data });
      else if (!isDeepStrictEqual(keyring, old)) await client.put(`${secrets}/${name}`, { ...secret, data });
      return { ...keyring.server, ca: keyring.authorities.map(({ cert }) => cert).join("") };
    },
  };
}

function pack({ authorities, server }: Keyring): Record<string, string> {
  return {
    "ca.crt": btoa(authorities.map(({ cert }) => cert).join("")),
    "ca.key": btoa(authorities.map(({ key }) => key).join("")),
    "tls.crt": btoa(server.cert),
    "tls.key": btoa(server.key),
  };
}

function unpack(data: Record<string, string>): Partial<Keyring> {
  const blocks = (file: string): string[] =>
    atob(data[file] ?? "")
      .split(/(?=-----BEGIN )/)
      .filter(Boolean);
  const pairs = (stem: string): KeyPair[] => {
    const keys = blocks(`${stem}.key`);
    return blocks(`${stem}.crt`).flatMap((cert, i) => (keys[i] ? [{ cert, key: keys[i] }] : []));
  };
  return { authorities: pairs("ca"), server: pairs("tls")[0] };
}
