import type { KeyPair } from "./keyring.ts";

/** The `data` of a ConfigMap or a Secret. A Secret's values are in base64. */
export type Data = Readonly<Record<string, string>>;

/** `ca` stands for the files `ca.crt` and `ca.key`. */
type Stem = "ca" | "tls";

export function bundleOf(pairs: readonly KeyPair[]): string {
  return pairs.map(({ cert }) => cert).join("");
}

export function dataFor(stem: Stem, pairs: readonly KeyPair[]): Data {
  return {
    [`${stem}.crt`]: btoa(bundleOf(pairs)),
    [`${stem}.key`]: btoa(pairs.map(({ key }) => key).join("")),
  };
}

export function pairsIn(stem: Stem, data: Data = {}): KeyPair[] {
  const blocks = (file: string): string[] =>
    atob(data[file] ?? "")
      .split(/(?=-----BEGIN )/)
      .filter(Boolean);
  const keys = blocks(`${stem}.key`);
  return blocks(`${stem}.crt`).flatMap((cert, i) => (keys[i] ? [{ cert, key: keys[i] }] : []));
}
