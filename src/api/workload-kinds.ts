import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { PROBLEMS } from "../http/schemas.ts";
import type { SiteKind } from "../kube/kinds/site.ts";
import type { Sources } from "./sources.ts";
import { WorkloadKindList } from "./workload-kind-schemas.ts";

const LIST = {
  operationId: "listWorkloadKinds",
  summary: "Gives the config that a client needs in order to read a manifest as Berth would",
  description: "It needs only a valid token.",
  response: { 200: WorkloadKindList, ...PROBLEMS },
};

export const workloadKindRoutes: FastifyPluginAsyncZod<Sources> = async (app, { workloads }) => {
  app.get("/workload-kinds", { schema: LIST }, async () => ({
    schedulerNames: [...workloads.schedulerNames],
    workloadKinds: workloads.workloadKinds.map(presentKind),
    topologyLevels: workloads.topologyLevels?.slice(),
  }));
};

/** As the config has it. */
function presentKind({ podSets, suspend, conditions, phase, ...rest }: SiteKind): Record<string, unknown> {
  return {
    ...rest,
    podSets: podSets.map(({ template, count, ...set }) => ({
      ...set,
      template: template.join("."),
      count: typeof count === "number" ? count : count.join("."),
    })),
    suspend: suspend?.join("."),
    conditions: conditions.join("."),
    phase: phase?.join("."),
  };
}
