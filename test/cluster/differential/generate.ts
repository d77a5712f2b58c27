import { BOUND_VOLUME_RULES } from "./bound-volumes.ts";
import { addNeighbours, NEIGHBOUR_RULES } from "./neighbours.ts";
import { addNodes, NODE_RULES } from "./nodes.ts";
import { OPEN_CLAIM_RULES } from "./open-claims.ts";
import { addResourceUsers, RESOURCE_RULES } from "./resources.ts";
import { addAttachLimits } from "./storage.ts";
import { type PodDraft, type Rules, SCHEDULER_NAME, World } from "./world.ts";

export const RULES: Rules = {
  ...RESOURCE_RULES,
  ...NODE_RULES,
  ...NEIGHBOUR_RULES,
  ...BOUND_VOLUME_RULES,
  ...OPEN_CLAIM_RULES,
};

const PODS_PER_RULE = 3;
const MIXED_PODS = 60;

/** A pod that both schedulers are asked about, and the names of the rules that it was drawn with. */
export interface Question {
  readonly pod: PodDraft;
  readonly rules: readonly string[];
}

export function generate(seed: number): { world: World; questions: Question[] } {
  const world = new World(seed);
  for (const add of [addNodes, addResourceUsers, addNeighbours, addAttachLimits]) add(world);

  const names = Object.keys(RULES);
  const alone = names.flatMap((name) => Array.from({ length: PODS_PER_RULE }, () => [name]));
  const mixed = Array.from({ length: MIXED_PODS }, () => world.some(names, 2, 4));
  const questions = [...alone, ...mixed].map((rules) => {
    const pod = world.pod({ schedulerName: SCHEDULER_NAME });
    for (const name of rules) RULES[name]!.apply(pod, world);
    return { pod, rules };
  });
  return { world, questions };
}
