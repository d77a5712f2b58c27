import { StringDecoder } from "node:string_decoder";
import type { KubeClient } from "../../kube/client/client.ts";
import type { KubePod } from "../../kube/objects/wire.ts";

const DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container";
/** A job may print nothing for days. */
const NO_SILENCE_LIMIT = 0;
const STAMPED = /^(\d{4}-\d\d-\d\dT\S+) ?(.*)$/s;

/** The container that was asked for, or else the one that kubectl would take. Nothing if the pod has no such one. */
export function containerOf({ metadata, spec }: KubePod, wanted: string | undefined): string | undefined {
  const names = [...spec.containers, ...(spec.initContainers ?? [])].map(({ name }) => name);
  const named = names.find((name) => name === (wanted ?? metadata.annotations?.[DEFAULT_CONTAINER]));
  return wanted === undefined ? (named ?? names[0]) : named;
}

export function hasBegun({ status }: KubePod, container: string): boolean {
  return [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])].some(
    ({ name, state, lastState }) =>
      name === container && (state?.running ?? state?.terminated ?? lastState?.terminated),
  );
}

/** One container's log. Each reading goes on where the last one stopped, so a broken stream repeats no line. */
export class PodLog {
  readonly #client: KubeClient;
  readonly #path: string;
  readonly #container: string;
  readonly #tailLines: number | undefined;
  /** The latest time on a line that has been printed, and how many such lines had it. */
  #last: { stamp: string; lines: number } | undefined;

  constructor(client: KubeClient, { metadata }: KubePod, container: string, tailLines: number | undefined) {
    this.#client = client;
    this.#path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}/log`;
    this.#container = container;
    this.#tailLines = tailLines;
  }

  async read(follow: boolean, print: (lines: string[]) => void, signal: AbortSignal): Promise<void> {
    const query = new URLSearchParams({
      container: this.#container,
      timestamps: "true",
      follow: `${follow}`,
    });
    if (this.#last) query.set("sinceTime", this.#last.stamp.replace(/\.\d+/, ""));
    else if (this.#tailLines !== undefined) query.set("tailLines", `${this.#tailLines}`);

    // `sinceTime` is in whole seconds, so the stream begins with lines that have been printed.
    let repeated = this.#last && { ...this.#last };
    const fresh = (line: string): string[] => {
      const [, stamp, text = line] = STAMPED.exec(line) ?? [];
      if (stamp === undefined) return [line];
      if (repeated && (stamp < repeated.stamp || (stamp === repeated.stamp && repeated.lines-- > 0)))
        return [];
      repeated = undefined;
      if (stamp === this.#last?.stamp) this.#last.lines++;
      else if (stamp > (this.#last?.stamp ?? "")) this.#last = { stamp, lines: 1 };
      return [text];
    };
    const decoder = new StringDecoder("utf8");
    let unfinished = "";
    for await (const chunk of await this.#client.stream(`${this.#path}?${query}`, NO_SILENCE_LIMIT, signal)) {
      const lines = decoder.write(chunk).split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      print(lines.flatMap(fresh));
    }
    if (unfinished) print(fresh(unfinished));
  }
}
