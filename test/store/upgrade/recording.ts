import { readFileSync } from "node:fs";
import type { KubernetesObject } from "@kubernetes/client-node";

export type ServiceName = "scheduler" | "hub" | "provider";

interface Setup {
  /** When the present code takes over. */
  readonly upgradedAt: string;
  /** What a real data folder of the release has, and a dump does not show. */
  readonly embedded: { readonly majorVersion: string; readonly database: string };
  /** The config of `berth serve`. */
  readonly scheduler: object;
  /** The config of `berth provider command`. */
  readonly provider: object;
}

/** What a release left behind when it was stopped. README.md says how one is made. */
export interface Recording extends Setup {
  /** Makes and fills the schemas of all three services. */
  readonly sql: string;
  readonly objects: readonly KubernetesObject[];
  /** What the release last answered to a GET. */
  answer<T>(service: ServiceName, path: string): T;
}

export function readRecording(release: string): Recording {
  const read = (file: string): string => readFileSync(new URL(`${release}/${file}`, import.meta.url), "utf8");
  const readLines = <T>(file: string): T[] =>
    read(file)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const answers = readLines<{ service: ServiceName; path: string; body: unknown }>("answers.jsonl");
  return {
    ...(JSON.parse(read("setup.json")) as Setup),
    sql: ["berth.sql", "berth_hub.sql", "berth_provider.sql"].map(read).join("\n"),
    objects: readLines("objects.jsonl"),
    answer<T>(service: ServiceName, path: string) {
      const found = answers.find((answer) => answer.service === service && answer.path === path);
      if (!found) throw new Error(`The recording of ${release} has no answer of the ${service} to ${path}.`);
      return found.body as T;
    },
  };
}
