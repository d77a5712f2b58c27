import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { ensure } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import { causeOf } from "../../core/base/errors.ts";
import { plural } from "../../core/base/plural.ts";
import { ApiError, hasStatus } from "../../kube/client/api-error.ts";
import type { KubeClient } from "../../kube/client/client.ts";
import type { KubePod } from "../../kube/objects/wire.ts";
import { printable } from "../format/terminal.ts";
import { addressOf, type Target } from "../input/group-argument.ts";
import { containerOf, hasBegun, PodLog } from "./pod-log.ts";
import { RunPods, rankOf } from "./run-pods.ts";
import type { Sighting } from "./sighting.ts";

/** Each is a connection to the API server, and one from there to a node. */
const MOST_STREAMS = 100;
/** How long streams have to end by themselves once the run is over. A deleted pod's cannot be opened again. */
const DRAIN_MS = 2 * SECOND;
/** Listing a large array's pods is to take no more than a tenth of the time. */
const REST_PER_LISTING = 9;
/** What the API server says when it cannot tell where a node's kubelet is. */
const NO_ADDRESS = "no preferred addresses found";

export interface LogChoice {
  readonly rank?: number;
  readonly container?: string;
  readonly tail?: number;
}

interface Source {
  readonly log: PodLog;
  /** The pod had ended before its log was last read, so there is no more. */
  complete: boolean;
  fault?: string;
}

/** Prints the logs of a run's pods. */
export class RunLogs {
  readonly #client: KubeClient;
  readonly #target: Target;
  readonly #choice: LogChoice;
  readonly #pods: RunPods;
  /** By the pod's UID, like `#streams`. */
  readonly #sources = new Map<string, Source>();
  readonly #streams = new Map<string, Promise<void>>();
  readonly #hangUp = new AbortController();
  readonly #said = new Set<string>();
  #prefixed = false;
  #listAt = 0;
  #denial: Error | undefined;

  constructor(client: KubeClient, target: Target, choice: LogChoice) {
    this.#client = client;
    this.#target = target;
    this.#choice = choice;
    this.#pods = new RunPods(client, target);
    setMaxListeners(0, this.#hangUp.signal);
  }

  /** Opens a stream for each pod that has begun and has none. An outage is left for the next call. */
  async follow(sighting: Sighting): Promise<void> {
    if (this.#denial) throw this.#denial;
    const start = performance.now();
    if (start < this.#listAt) return;
    const pods = await this.#list(sighting).catch((error) => {
      if (error instanceof ApiError && error.status < 500) throw error;
      this.#sayOnce(`trying again: cannot list the pods (${causeOf(error)})`);
      return [];
    });
    this.#listAt = performance.now() + (performance.now() - start) * REST_PER_LISTING;
    const { reason, message } = sighting.group ?? {};
    if (this.#sources.size === 0 && message)
      this.#sayOnce(`${addressOf(this.#target)} waits: ${message}`, reason ?? "");

    for (const pod of this.#chosen(pods)) {
      const { uid } = pod.metadata;
      const source = this.#sourceOf(pod);
      if (!source || source.complete || this.#streams.has(uid)) continue;
      if (this.#streams.size >= MOST_STREAMS)
        return this.#sayOnce(
          `following ${MOST_STREAMS} pods at a time, and the others later. --rank chooses one`,
        );
      const reading = this.#read(pod, source, true, this.#hangUp.signal);
      this.#streams.set(
        uid,
        reading.finally(() => this.#streams.delete(uid)),
      );
    }
  }

  /** Prints all that has not been printed yet, pod by pod. Gives false if some log could not be read. */
  async finish(sighting: Sighting): Promise<boolean> {
    await Promise.race([Promise.all(this.#streams.values()), sleep(DRAIN_MS, undefined, { ref: false })]);
    await this.close();
    const pods = await this.#list(sighting);
    for (const pod of this.#chosen(pods)) {
      const source = this.#sourceOf(pod);
      if (source && !source.complete) await this.#read(pod, source, false, this.#client.closed);
      if (this.#denial) throw this.#denial;
    }
    if (this.#sources.size === 0) this.#sayOnce(this.#whyNone(pods, sighting));
    return this.#sources.size > 0 && [...this.#sources.values()].every(({ fault }) => !fault);
  }

  async close(): Promise<void> {
    this.#hangUp.abort();
    await Promise.all(this.#streams.values());
  }

  async #list(sighting: Sighting): Promise<KubePod[]> {
    const { group, job } = sighting;
    const pods = await this.#pods.list(sighting);
    // Pods that are yet to come count too, so that the first one's lines look like the others'.
    const expected = [group?.size, group?.tasks && 2, job?.spec?.parallelism, job?.spec?.completions];
    const several = this.#choice.rank === undefined && expected.some((count) => (count ?? 0) > 1);
    this.#prefixed ||= several || this.#chosen(pods).length > 1;
    return pods;
  }

  #chosen(pods: readonly KubePod[]): KubePod[] {
    const { rank } = this.#choice;
    return pods.filter((pod) => rank === undefined || rankOf(pod) === rank);
  }

  #sourceOf(pod: KubePod): Source | undefined {
    const container = containerOf(pod, this.#choice.container);
    if (container === undefined || !hasBegun(pod, container)) return undefined;
    return ensure(this.#sources, pod.metadata.uid, () => ({
      log: new PodLog(this.#client, pod, container, this.#choice.tail),
      complete: false,
    }));
  }

  async #read(
    { metadata: { name }, status }: KubePod,
    source: Source,
    follow: boolean,
    signal: AbortSignal,
  ): Promise<void> {
    const ended = status?.phase === "Succeeded" || status?.phase === "Failed";
    const print = (lines: string[]): void => {
      if (lines.length > 0)
        console.log(lines.map((line) => (this.#prefixed ? `[${name}] ${line}` : line)).join("\n"));
    };
    try {
      await source.log.read(follow && !ended, print, signal);
      source.complete = ended;
      source.fault = undefined;
    } catch (error) {
      if (signal.aborted) return;
      source.fault = `cannot read the log of ${name} (${causeOf(error)})`;
      if (hasStatus(error, 403)) this.#denial = new Error(printable(source.fault));
      else if (source.fault.includes(NO_ADDRESS))
        this.#sayOnce(
          "no log can be read from a node that has no address. Those of the sandbox run no containers",
        );
      else this.#sayOnce(source.fault, name);
    }
  }

  #whyNone(pods: readonly KubePod[], { group, outcome }: Sighting): string {
    const { rank, container } = this.#choice;
    const address = addressOf(this.#target);
    const chosen = this.#chosen(pods);
    if (pods.length > 0 && chosen.length === 0)
      return `${address} has ${plural(pods.length, "pod")}, and none has the rank ${rank}`;
    if (chosen.length > 0 && !chosen.some((pod) => containerOf(pod, container)))
      return `no pod of ${address} has a container "${container}"`;
    if (!outcome) return `${address} has not started. Pass -f to wait for it`;
    return group?.startedAt && pods.length === 0
      ? `the pods of ${address} have been deleted, and their logs with them`
      : `${address} has left no logs`;
  }

  #sayOnce(words: string, topic = words): void {
    if (!this.#said.has(topic)) console.error(`berth: ${printable(words)}`);
    this.#said.add(topic);
  }
}
