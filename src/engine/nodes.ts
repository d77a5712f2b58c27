import type { NodeSpec } from "../core/model/specs.ts";
import type { Timeline } from "../core/timeline/timeline.ts";

/** Passes the cluster's nodes on to the timeline, marking those that the prologue has had left out. */
export class Nodes {
  readonly #timeline: Timeline;
  /** Until when, by name. */
  readonly #excluded = new Map<string, number>();

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  get dueAt(): number {
    return Math.min(...this.#excluded.values());
  }

  set(name: string, spec: NodeSpec | undefined): void {
    const excluded = this.#excluded.has(name);
    this.#timeline.setNode(
      name,
      spec && (spec.excluded ?? false) !== excluded ? { ...spec, excluded } : spec,
    );
  }

  exclude(name: string, until: number): void {
    const spec = this.#timeline.graph.find(name)?.spec;
    if (!spec || spec.pool) return;
    this.#excluded.set(name, Math.max(until, this.#excluded.get(name) ?? 0));
    this.set(name, spec);
  }

  readmit(now: number): void {
    for (const [name, until] of this.#excluded) {
      if (until > now) continue;
      this.#excluded.delete(name);
      this.set(name, this.#timeline.graph.find(name)?.spec);
    }
  }
}
