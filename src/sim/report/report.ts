import type { Settings } from "../../engine/ports/settings.ts";
import type { Outcome } from "../simulate.ts";
import type { Workload } from "../workload.ts";

/** One workload under one or more strategies. */
export interface Report {
  /** Names the trace or the scenario. */
  readonly title: string;
  readonly workload: Workload;
  /** The runs' settings differ only in what the strategy decides. */
  readonly runs: readonly [Run, ...Run[]];
}

export interface Run extends Outcome {
  readonly strategy: string;
  readonly settings: Settings;
}

/** What `--json` prints: one run's figures, or a list of the same. */
export function toJson({ workload, runs }: Report): object {
  const leftOut = Object.fromEntries(workload.leftOut);
  const figuresOf = ({ strategy, figures }: Run) => ({ strategy, ...figures, leftOut });
  return runs.length === 1 ? figuresOf(runs[0]) : { runs: runs.map(figuresOf) };
}
