import type { NodeSpec } from "../../core/model/specs.ts";
import type { Timeline } from "../../core/timeline/timeline.ts";
import type { Journal } from "../effects/journal.ts";
import type { ExclusionRecord } from "../ports/records.ts";
import { Outages } from "./outages.ts";

/** Passes nodes and pools on to the timeline, with their outages and with those that the prologue has had left out. */
export class Nodes {
  readonly #journal: Journal;
  readonly #outages: Outages;
  /** As they were reported. */
  readonly #specs = new Map<string, NodeSpec>();
  /** Until when, by name. */
  readonly #excluded: Map<string, number>;

  constructor(timeline: Timeline, journal: Journal, stored: readonly ExclusionRecord[]) {
    this.#journal = journal;
    this.#outages = new Outages(timeline);
    this.#excluded = new Map(stored.map(({ node, until }) => [node, until]));
  }

  get dueAt(): number {
    return Math.min(this.#outages.dueAt, ...this.#excluded.values());
  }

  set(name: string, spec: NodeSpec | undefined, now: number): void {
    if (spec) this.#specs.set(name, spec);
    else this.#specs.delete(name);
    this.#outages.setNode(name, spec && this.#excluded.has(name) ? { ...spec, excluded: true } : spec, now);
  }

  exclude(node: string, until: number, now: number): void {
    const spec = this.#specs.get(node);
    if (!spec || spec.pool || until <= (this.#excluded.get(node) ?? 0)) return;
    this.#excluded.set(node, until);
    this.#journal.exclusions.put(node, { node, until });
    this.set(node, spec, now);
  }

  tick(now: number): void {
    const readmitted = [...this.#excluded].flatMap(([name, until]) => (until <= now ? name : []));
    for (const name of readmitted) this.#excluded.delete(name);
    for (const name of [...readmitted, ...this.#outages.overdue(now)])
      this.set(name, this.#specs.get(name), now);
  }
}
