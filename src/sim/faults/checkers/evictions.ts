import type { HistoryEntry } from "../../../engine/ports/records.ts";
import type { Entry } from "./books.ts";
import type { Evidence } from "./evidence.ts";
import type { Run } from "./run.ts";
import { minRunTimeOf, tenantOf } from "./tenants.ts";

/** Two groups that have been evicted by turns this often between them are taking each other's room. */
const TURNS = 5;

/** No group is preempted before its minimum run time, and no two tenants evict each other in turn. */
export class Evictions {
  readonly #evidence: Evidence;
  /** The victims since anything last happened that was not Berth's doing, in order. */
  #victims: { readonly run: Run; readonly at: number }[] = [];

  constructor(evidence: Evidence) {
    this.#evidence = evidence;
  }

  /** To be called with each line of a group's history. */
  follow(entry: Entry, { event, message }: HistoryEntry): void {
    const run = this.#evidence.books.runOf(entry);
    const name = event === "Shrunk" ? /^Its pod (\S+) was evicted/.exec(message)?.[1] : undefined;
    if (!run || (event !== "Preempted" && name === undefined)) return;
    this.#checkTurns(run);
    // A pod beyond its group's size has no minimum run time, and a task has its own.
    if (name === undefined) this.#checkAge(run, entry.placedAt.get(entry.record.attempt - 1));
    else if (run.waves) this.#checkAge(run, [...run.running].find((pod) => pod.name === name)?.placedAt);
  }

  #checkAge(run: Run, placedAt = -Infinity): void {
    const { witness, complain } = this.#evidence;
    const [ranMs, leastMs] = [witness.now() - placedAt, minRunTimeOf(this.#evidence, run)];
    if (ranMs < leastMs) complain("min-run-time", `${run.name} is preempted after ${ranMs} ms of ${leastMs}`);
  }

  #checkTurns(run: Run): void {
    const { witness, lagMs, complain } = this.#evidence;
    const quiet = this.#victims.filter(({ at }) => at > witness.stirredAt + lagMs);
    this.#victims = [...quiet, { run, at: witness.now() }];
    for (const rival of new Set(quiet.map((victim) => victim.run))) {
      if (tenantOf(this.#evidence, rival).name === tenantOf(this.#evidence, run).name) continue;
      const both = this.#victims.filter((victim) => victim.run === run || victim.run === rival);
      const turns = both.filter(
        (victim, i) => victim.run !== both[i - 1]?.run && victim.at !== both[i - 1]?.at,
      );
      if (turns.length >= TURNS)
        complain("no-evicting-in-turn", `${run.name} and ${rival.name} are evicted by turns`);
    }
  }
}
