import { readFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import type { V1Secret } from "@kubernetes/client-node";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { type KeyPair, renewed, type Wanted } from "../certificates/keyring.ts";
import { bundleOf, dataFor, pairsIn } from "../certificates/secret-data.ts";
import { ApiError, type KubeClient } from "../client/client.ts";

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
      const old = { authorities: pairsIn("ca", secret?.data), server: pairsIn("tls", secret?.data)[0] };
      if (old.server && old.authorities.length === 0)
        throw new Error(`Secret ${namespace}/${name} holds a certificate that is not Berth's; name another`);
      const keyring = await renewed(old, wanted, Date.now());
      const data = {
        ...secret?.data,
        ...dataFor("ca", keyring.authorities),
        ...dataFor("tls", [keyring.server]),
      };
      if (!secret) await client.post(secrets, { metadata: { name }, type: "kubernetes.io/tls", data });
      else if (!isDeepStrictEqual(keyring, old)) await client.put(`${secrets}/${name}`, { ...secret, data });
      return { ...keyring.server, ca: bundleOf(keyring.authorities) };
    },
  };
}
