import { Command, InvalidArgumentError, Option } from "commander";
import { BACKFILL_ORDERS, STRATEGIES, type StrategyName } from "../../core/queue/strategy.ts";
import { SCENARIOS } from "../../sim/scenarios.ts";
import { MOST } from "../../sim/traces/limits.ts";
import type { SimulateOptions } from "./simulate-run.ts";

const STRATEGY_LIST = Object.keys(STRATEGIES).join(", ");

export function simulateCommand(): Command {
  return new Command("simulate")
    .description("replay a trace or a generated workload through the scheduler, on a virtual clock")
    .argument(
      "[trace]",
      "the output of sacct, a Standard Workload Format log, or a CSV of jobs. It may be gzipped",
    )
    .option("--nodes <file>", "the nodes for sacct's output or a CSV of jobs: the output of sinfo, or a CSV")
    .option("--time-zone <name>", "the zone of sacct's times, such as Europe/Berlin", timeZone)
    .addOption(
      new Option("--processors <count>", "the size of a log's machine (default: from its header)")
        .argParser(whole(1, MOST.nodes))
        .conflicts("nodes"),
    )
    .addOption(
      new Option("--scenario <name>", "replay a generated workload (default: training, if there is no trace)")
        .choices([...Object.keys(SCENARIOS), "licences", "two-queue"])
        .conflicts(["nodes", "processors"]),
    )
    .addOption(
      new Option(
        "--clusters <file>",
        "send the jobs through a hub to these clusters, in YAML, and compare selections",
      ).conflicts(["nodes", "processors", "html"]),
    )
    .option("--seed <number>", "the random seed of the generated workload", whole(0, 2 ** 32 - 1), 1)
    .option("--config <file>", "Berth's config, in YAML")
    .option(
      "--strategy <names>",
      `the strategy, or several to compare, out of ${STRATEGY_LIST}`,
      addStrategies,
    )
    .addOption(
      new Option("--backfill-order <order>", "use this in place of the config's value").choices(
        BACKFILL_ORDERS,
      ),
    )
    .option("--predict-run-times", "plan with predicted run times in place of time limits")
    .option(
      "--forecasts",
      "also measure the start estimates behind the reservations, which is several times slower",
    )
    .option("--json", "print the figures as JSON")
    .option("--html <file>", "also write a report with charts")
    .action(async (trace: string | undefined, options: SimulateOptions) => {
      const { runSimulation } = await import("./simulate-run.ts");
      await runSimulation(trace, options);
    });
}

function addStrategies(text: string, earlier: StrategyName[] = []): StrategyName[] {
  const names = text.split(",").map((name) => name.trim());
  if (!names.every((name): name is StrategyName => Object.hasOwn(STRATEGIES, name)))
    throw new InvalidArgumentError(`Choose from ${STRATEGY_LIST}, with commas between.`);
  return [...new Set([...earlier, ...names])];
}

function timeZone(name: string): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    throw new InvalidArgumentError("It must be the name of a time zone, such as Europe/Berlin or UTC.");
  }
}

function whole(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(
      `It must be a whole number from ${least} to ${most.toLocaleString("en")}.`,
    );
  };
}
