import { z } from "zod";
import { SiteKind } from "../kube/kinds/site.ts";
import type { WorkloadTerms } from "../kube/manifests/terms.ts";

export const WorkloadKindList = z.object({
  schedulerNames: z.array(z.string()).describe("The names that this Berth answers to."),
  workloadKinds: z
    .array(z.record(z.string(), z.unknown()))
    .describe("The site's own kinds, as the config has them"),
  topologyLevels: z.array(z.string()).optional().describe("The node labels that Volcano's tiers stand for"),
});

/** @param ask reads a path of Berth's API */
export async function askForTerms(
  ask: <T>(path: string, schema: z.ZodType<T>) => Promise<T>,
): Promise<WorkloadTerms> {
  const { workloadKinds, ...rest } = await ask("v1/workload-kinds", WorkloadKindList);
  return { ...rest, workloadKinds: z.array(SiteKind).parse(workloadKinds) };
}
