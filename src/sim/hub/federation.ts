import { z } from "zod";
import type { NodeSpec } from "../../core/model/specs.ts";
import { Name } from "../../hub/requests.ts";
import { amountsOf, NodeSet, OwnKeys } from "../../hub/selection/report.ts";
import { type RuleSpec, Selection } from "../../hub/selection/rules.ts";
import { RESOURCE_NAME, RESOURCE_RULE } from "../../kube/objects/quantity.ts";
import { Duration } from "../../kube/shapes/schema.ts";
import { nodeOf } from "../job.ts";
import { MOST } from "../traces/limits.ts";

const MOST_CLUSTERS = 100;

const COMPARED: Record<string, RuleSpec[]> = {
  random: [{ algorithm: "random" }],
  "least-cost": [{ algorithm: "constraint", minimize: "state.price" }],
  earliest: [{ algorithm: "earliest" }],
  "cheap-if-soon": [
    { algorithm: "constraint", filter: "wait <= 1800", minimize: "state.price" },
    { algorithm: "earliest" },
  ],
};

const Nodes = z
  .array(z.strictObject(NodeSet.pick({ count: true, capacity: true, labels: true }).shape))
  .refine((sets) => {
    const total = sets.reduce((sum, { count }) => sum + count, 0);
    return total > 0 && total <= MOST.nodes;
  }, `must be from 1 to ${MOST.nodes} in all`)
  .transform((sets): NodeSpec[] =>
    sets.flatMap(({ count, capacity, labels }, set) =>
      Array.from({ length: count }, (_, i) =>
        nodeOf(`node-${set + 1}-${i + 1}`, amountsOf(capacity), labels),
      ),
    ),
  );

const Member = z.strictObject({
  name: Name,
  /** For an hour of one unit of what is priced. */
  price: z.number().min(0),
  reportEvery: Duration.prefault("10s"),
  nodes: Nodes,
  state: OwnKeys.default({}),
});
export type Member = z.infer<typeof Member>;

/** The file of `berth simulate --clusters`. */
export const Federation = z
  .strictObject({
    priced: z.string().regex(RESOURCE_NAME, `is not ${RESOURCE_RULE}`).default("cpu"),
    clusters: z
      .array(Member)
      .min(1)
      .max(MOST_CLUSTERS)
      .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "must differ in name"),
    selections: z
      .record(Name, Selection)
      .refine((all) => Object.keys(all).length > 0, "must name at least one")
      .default(COMPARED),
  })
  .refine(
    ({ priced, clusters }) => clusters.every(({ nodes }) => nodes.some(({ capacity }) => capacity[priced])),
    {
      path: ["priced"],
      error: "must be a resource that every cluster has",
      when: ({ issues }) => issues.length === 0,
    },
  );
export type Federation = z.infer<typeof Federation>;
