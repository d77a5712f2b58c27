import type { Command } from "commander";
import { type ClientOptions, clientCommand, DEFAULT_NAMESPACE } from "./client-options.ts";

export interface ShapeOptions extends ClientOptions {
  readonly total?: string;
  readonly filename?: readonly string[];
  readonly max?: boolean;
  readonly timeLimit?: string;
  readonly selector?: string;
  readonly tolerate?: readonly string[];
  readonly topology?: string;
}

/** A command that is told of a job that does not exist yet. */
export function shapeCommand(name: string): Command {
  const gather = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];
  return clientCommand(name, `the job's namespace ${DEFAULT_NAMESPACE}`)
    .argument(
      "[shapes...]",
      "each shape is a number of pods and what each requests, such as 8xnvidia.com/gpu=2,memory=40Gi. Join the roles of one shape with +",
    )
    .option("--total <requests>", "what the job needs in all, to be split evenly in every way")
    .option(
      "-f, --filename <file>",
      "take a shape from each gang in this manifest, or from stdin with -",
      gather,
    )
    .option("--max", "take an elastic workload of -f at its most size, and not its least")
    .option(
      "--time, --time-limit <duration>",
      "how long the job may run (default: the manifest's, else none)",
    )
    .option("--selector <labels>", "use only nodes with these labels, such as zone=a,disk=ssd")
    .option(
      "--tolerate <taint>",
      "also use nodes with this taint, written as KEY or KEY=VALUE:EFFECT",
      gather,
    )
    .option("--topology <label>", "a node label whose value the whole gang must share");
}
