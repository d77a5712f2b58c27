import { matches } from "../core/model/labels.ts";
import type { Settings } from "../engine/ports/settings.ts";
import { type Figures, measure } from "./figures.ts";
import { type JobResult, replay } from "./replay.ts";
import { Usage } from "./usage.ts";
import type { Workload } from "./workload.ts";

export interface Outcome {
  readonly results: readonly JobResult[];
  readonly usage: Usage;
  readonly figures: Figures;
}

/** Replays a workload and measures it, against only the nodes that Berth may use. */
export async function simulate(
  workload: Workload,
  settings: Settings,
  onProgress?: (jobs: number) => void,
): Promise<Outcome> {
  const results = await replay(workload, settings, onProgress);
  const usable = workload.nodes.filter(({ labels }) => matches(settings.layout.scope, labels));
  const usage = new Usage(usable, results);
  return { results, usage, figures: measure(results, usage) };
}
