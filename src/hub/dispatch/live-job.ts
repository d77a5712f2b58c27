import type { JobRecord, Terms } from "../records.ts";
import { toCel } from "../selection/expression.ts";
import { Need } from "../selection/need.ts";
import { type RuleSpec, rulesOf } from "../selection/rules.ts";
import type { Ask } from "../selection/select.ts";

/** A job that has not ended. */
export class LiveJob {
  /** Replaced on each change, so one that has been handed out stays as it was. */
  record: JobRecord;
  readonly ask: Ask;
  /** Jobs with the same key get the same verdicts. */
  readonly equivalenceKey: string;
  /** Why the job is not offered to a cluster again just yet, by that cluster's name. */
  readonly backoffs = new Map<string, string>();

  constructor(record: JobRecord, terms: Terms, fallback: readonly RuleSpec[]) {
    this.record = record;
    this.ask = askOf(record, terms, fallback);
    this.equivalenceKey = JSON.stringify([record.kind, record.namespace, record.submitter, terms]);
  }

  /** The shape that was found to fit on its cluster. */
  get need(): Need | undefined {
    return this.ask.needs.find(({ name }) => name === this.record.shape);
  }

  /** Its cluster has not said that it is in line there. */
  get undelivered(): boolean {
    return this.record.state === "assigned" || this.record.state === "accepted";
  }
}

export function askOf(
  { kind, namespace, submitter }: Pick<JobRecord, "kind" | "namespace" | "submitter">,
  { attributes, shapes, timeLimitMs, selection }: Terms,
  fallback: readonly RuleSpec[],
): Ask {
  return {
    kind,
    namespace,
    submitter,
    needs: shapes.map((shape) => new Need(shape, timeLimitMs)),
    attributes: toCel(attributes),
    rules: rulesOf(selection ?? fallback),
  };
}
