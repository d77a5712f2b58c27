import type { ClusterEvent } from "../engine/ports/cluster.ts";
import type { Report } from "./translators.ts";

/** Resolves once all is listed, with the way to list again what the engine hears of. */
type Read = (report: Report, signal: AbortSignal) => Promise<() => Promise<void>>;

/** A reading of the cluster that has begun before there is an engine to hear of it. It keeps only what is so now. */
export class HeadStart {
  readonly #stop = new AbortController();
  readonly #latest = new Map<string, ClusterEvent>();
  readonly #listed: ReturnType<Read>;
  readonly #alone: boolean;
  #report: Report = (event) => this.#keep(event);

  /** @param alone no other Berth can commit from now on */
  constructor(read: Read, alone: boolean, signal: AbortSignal) {
    this.#alone = alone;
    this.#listed = read((event) => this.#report(event), AbortSignal.any([signal, this.#stop.signal]));
  }

  get events(): Iterable<ClusterEvent> {
    return this.#latest.values();
  }

  /** Reports what it has seen and all that follows, until the signal aborts. Resolves once that is up to date. */
  async handOver(report: Report, signal: AbortSignal): Promise<void> {
    this.#report = report;
    for (const event of this.events) report(event);
    this.#latest.clear();
    if (signal.aborted) this.abandon();
    else signal.addEventListener("abort", () => this.abandon(), { once: true });
    const listAgain = await this.#listed;
    // A watch may lag behind what the last leader has stored, and a member whose pod is missing would lose its room.
    if (!this.#alone) await listAgain();
  }

  abandon(): void {
    this.#stop.abort();
  }

  #keep(event: ClusterEvent): void {
    const [subject, exists] = subjectOf(event);
    if (exists) this.#latest.set(subject, event);
    else this.#latest.delete(subject);
  }
}

function subjectOf(event: ClusterEvent): [subject: string, exists: boolean] {
  switch (event.type) {
    case "pod":
      return [event.pod.uid, true];
    case "workload":
      return [event.workload.uid, true];
    case "podGone":
    case "workloadGone":
      return [event.uid, false];
    case "resourceClaim":
      return [event.uid, event.claim !== undefined];
    case "node":
      return [`node ${event.name}`, event.node !== undefined];
    case "budget":
      return [`budget ${event.namespace}/${event.name}`, event.budget !== undefined];
    case "installation":
      return [event.type, true];
    case "caughtUp":
      return [event.type, false];
  }
}
