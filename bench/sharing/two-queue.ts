import { DEFAULT_SETTINGS } from "../../src/engine/ports/settings.ts";
import { playTwoQueues, type TwoQueueFigures, type Variant } from "../../src/sim/two-queue.ts";
import { against, mean } from "../speed/figures.ts";

const VARIANTS: Record<string, Variant> = {
  "the defaults": {},
  "booked from the mean": { earlySigmas: 0 },
  "booked 3 σ early": { earlySigmas: 3 },
  "front 0": { front: 0 },
};

/** What standby trades for a shorter lag, beside a plain gate's lag and the idle time with no gate. One round is one seed. */
export async function* twoQueue(rounds: number): AsyncGenerator<string> {
  const play = async (policy: "ungated" | "gated" | "preempting" | "standby", variant: Variant = {}) => {
    const runs: TwoQueueFigures[] = [];
    for (let seed = 1; seed <= rounds; seed++)
      runs.push(await playTwoQueues(DEFAULT_SETTINGS, seed, policy, variant));
    return (field: keyof TwoQueueFigures): number => mean(runs.map((figures) => figures[field]));
  };
  const [ungated, gated] = [await play("ungated"), await play("gated")];
  yield `no gate: ${describe(ungated)}`;
  yield `a plain gate: ${describe(gated)}`;
  yield `preempting: ${describe(await play("preempting"))}`;
  for (const [name, variant] of Object.entries(VARIANTS)) {
    const standby = await play("standby", variant);
    const lag = (100 * standby("meanStartLagSeconds")) / gated("meanStartLagSeconds");
    const idle = (100 * standby("idleNodeHours")) / ungated("idleNodeHours");
    yield `standby, ${name}: ${describe(standby)}`;
    yield `  ${lag.toFixed(1)}% of the lag ${against("10%", lag <= 10)}, ${idle.toFixed(1)}% of the idle time ${against("3%", idle <= 3)}`;
  }
}

function describe(meanOf: (field: keyof TwoQueueFigures) => number): string {
  const fields = [
    "meanStartLagSeconds",
    "idleNodeHours",
    "preemptions",
    "borrowerEvictions",
    "meanTurnaroundSeconds",
    "meanBackgroundWaitSeconds",
  ] as const;
  return fields.map((field) => `${field} ${Math.round(meanOf(field))}`).join(", ");
}
