import type { Settings } from "../../engine/ports/settings.ts";
import type { Outcome } from "../simulate.ts";
import type { Workload } from "../workload.ts";

/** One workload under one or more strategies. */
export interface Report {
  /** Names the trace or the scenario. */
  readonly title: string;
  readonly workload: Workload;
  /** At least one. Their settings differ only in the strategy. */
  readonly runs: readonly Run[];
}

export interface Run extends Outcome {
  readonly strategy: string;
  readonly settings: Settings;
}

/** What `--json` prints: one run's figures, or a list of the same. */
export function toJson({ workload, runs }: Report): object {
  const leftOut = Object.fromEntries(workload.leftOut);
  const all = runs.map(({ strategy, figures }) => ({ strategy, ...figures, leftOut }));
  return all.length === 1 ? all[0]! : { runs: all };
}
