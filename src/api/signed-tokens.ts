import { createPublicKey, type JsonWebKey, type KeyObject, verify } from "node:crypto";
import type { KubeClient } from "../kube/client/client.ts";
import { AnswerCache } from "./answer-cache.ts";

/** Kubernetes lets every service account read this. */
const KEYS = "/openid/v1/jwks";
const HASHES: Readonly<Record<string, string>> = { "P-384": "sha384", "P-521": "sha512" };

/**
 * Tells whether the cluster has signed a token, as it does service accounts', without asking about that token.
 * This admits nobody: the token may have expired, or be for another audience.
 */
export function signedByCluster(client: Pick<KubeClient, "get">): (token: string) => Promise<boolean> {
  const cache = new AnswerCache<{ key: KeyObject; hash: string }[]>();
  const fetchKeys = () =>
    client
      .get<{ keys: JsonWebKey[] }>(KEYS, "application/jwk-set+json")
      .then(({ keys }) =>
        keys.map((key) => ({
          key: createPublicKey({ key, format: "jwk" }),
          hash: HASHES[key.crv ?? ""] ?? "sha256",
        })),
      )
      .catch(() => []);

  return async (token) => {
    const [, content, written = ""] = /^([\w-]+\.[\w-]+)\.([\w-]+)$/.exec(token) ?? [];
    const signature = Buffer.from(written, "base64url");
    // Other spellings of one signature would each be a new token to ask about.
    if (!content || signature.toString("base64url") !== written) return false;
    return (await cache.get(KEYS, fetchKeys)).some(({ key, hash }) =>
      verify(hash, Buffer.from(content), { key, dsaEncoding: "ieee-p1363" }, signature),
    );
  };
}
