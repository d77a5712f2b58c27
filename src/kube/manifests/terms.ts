import type { SiteKind } from "../kinds/site.ts";

/** The parts of Berth's config that bear on how a workload is read. */
export interface WorkloadTerms {
  readonly schedulerNames: readonly string[];
  readonly workloadKinds: readonly SiteKind[];
  readonly topologyLevels?: readonly string[];
}

export const DEFAULT_TERMS: WorkloadTerms = { schedulerNames: ["berth"], workloadKinds: [] };
