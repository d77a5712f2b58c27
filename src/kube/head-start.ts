import type { ClusterEvent } from "../engine/ports/cluster.ts";
import type { Report } from "./translators.ts";

/** A reading of the cluster that has begun before there is an engine to hear of it. */
export class HeadStart {
  readonly #stop = new AbortController();
  readonly #missed: ClusterEvent[] = [];
  readonly #listed: Promise<void>;
  #report: Report = (event) => this.#missed.push(event);

  constructor(read: (report: Report, signal: AbortSignal) => Promise<void>, signal: AbortSignal) {
    this.#listed = read((event) => this.#report(event), AbortSignal.any([signal, this.#stop.signal]));
  }

  /** Reports all that it has seen and will see, until the signal aborts. Resolves once all is listed. */
  handOver(report: Report, signal: AbortSignal): Promise<void> {
    this.#report = report;
    for (const event of this.#missed.splice(0)) report(event);
    if (signal.aborted) this.abandon();
    else signal.addEventListener("abort", () => this.abandon(), { once: true });
    return this.#listed;
  }

  abandon(): void {
    this.#stop.abort();
  }
}
