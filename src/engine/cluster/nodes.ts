import type { NodeSpec } from "../../core/model/specs.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { Journal } from "../effects/journal.ts";
import type { ExclusionRecord } from "../ports/records.ts";

/** Passes the cluster's nodes on to the timeline, marking those that the prologue has had left out. */
export class Nodes {
  readonly #timeline: Timeline;
  readonly #journal: Journal;
  /** Until when, by name. */
  readonly #excluded: Map<string, number>;

  constructor(timeline: Timeline, journal: Journal, stored: readonly ExclusionRecord[]) {
    this.#timeline = timeline;
    this.#journal = journal;
    this.#excluded = new Map(stored.map(({ node, until }) => [node, until]));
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

  exclude(node: string, until: number): void {
    const spec = this.#timeline.graph.find(node)?.spec;
    if (!spec || spec.pool || until <= (this.#excluded.get(node) ?? 0)) return;
    this.#excluded.set(node, until);
    this.#journal.exclusions.put(node, { node, until });
    this.set(node, spec);
  }

  readmit(now: number): void {
    for (const [name, until] of this.#excluded) {
      if (until > now) continue;
      this.#excluded.delete(name);
      this.set(name, this.#timeline.graph.find(name)?.spec);
    }
  }
}
