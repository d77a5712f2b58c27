import { DEFAULT_SETTINGS } from "../../engine/ports/settings.ts";
import type { Random } from "../random.ts";
import type { Scene } from "./scene.ts";

/** Three scenes in ten get the default strategy, one gets its predictions under another, and one gets `express`. */
export function withPredictions(scene: Scene, random: Random): Scene {
  const kind = random.int(0, 9);
  if (kind >= 5) return scene;
  const { policy, predicts, ordersByPrediction } = DEFAULT_SETTINGS;
  const { strategy, nodePolicy } = scene.settings.policy;
  return {
    ...scene,
    settings: {
      ...scene.settings,
      policy: {
        strategy: kind === 3 ? strategy : policy.strategy,
        nodePolicy,
        shortestFirst: !scene.settings.sharing?.fair,
      },
      predicts,
      ordersByPrediction,
      longestOvertakingMs: kind === 4 ? Math.round(scene.stormMs * random.pick([0.02, 0.2, 1])) : undefined,
    },
  };
}
