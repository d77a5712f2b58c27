import { access, constants, writeFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import type { StrategyName } from "../core/strategy.ts";
import { renderPage } from "../sim/report/page.ts";
import { type Report, type Run, toJson } from "../sim/report/report.ts";
import { summarize } from "../sim/report/summary.ts";
import { generate, SCENARIOS, type ScenarioName } from "../sim/scenarios.ts";
import { simulate } from "../sim/simulate.ts";
import { readCsvFiles, readSwfFile } from "../sim/traces/read.ts";
import { type Config, loadConfig, settingsFrom } from "./config.ts";
import { COMPARISONS, isComparison } from "./simulate-comparisons.ts";
import { showProgress } from "./simulate-progress.ts";
import { formatJson, formatTable, printable } from "./terminal.ts";

export interface SimulateOptions {
  readonly nodes?: string;
  readonly processors?: number;
  readonly scenario?: ScenarioName | keyof typeof COMPARISONS;
  readonly seed: number;
  readonly config?: string;
  readonly strategy?: readonly StrategyName[];
  readonly backfillOrder?: Config["backfillOrder"];
  readonly predictRunTimes?: true;
  readonly forecasts?: true;
  readonly json?: true;
  readonly html?: string;
}

/** Sets no signal handler: a replay never yields to one, and there is nothing to clean up after Ctrl-C. */
export async function runSimulation(trace: string | undefined, options: SimulateOptions): Promise<void> {
  const file = await loadConfig(options.config);
  const config: Config = {
    ...file,
    backfillOrder: options.backfillOrder ?? file.backfillOrder,
    predictRunTimes: options.predictRunTimes ?? file.predictRunTimes,
    forecastDepth: options.forecasts ? file.forecastDepth : 0,
  };
  if (isComparison(options.scenario) && trace === undefined) {
    const [strategy = config.strategy, ...more] = options.strategy ?? [];
    if (options.html || more.length > 0)
      throw new Error(`--scenario ${options.scenario} takes one strategy, and has no HTML report`);
    const compare = COMPARISONS[options.scenario];
    console.log(await compare(settingsFrom({ ...config, strategy }), options.seed, options.json ?? false));
    return;
  }
  // Better to hear of a mistyped folder before a long run than after it.
  if (options.html) await access(dirname(options.html), constants.W_OK);
  const { title, workload } = trace === undefined ? generated(options) : await recorded(trace, options);

  const runs: Run[] = [];
  for (const strategy of options.strategy ?? [config.strategy]) {
    const settings = settingsFrom({ ...config, strategy });
    const progress = showProgress(strategy, workload.jobs.length);
    const outcome = await simulate(workload, settings, progress.update).finally(progress.clear);
    runs.push({ strategy, settings, ...outcome });
  }

  const report: Report = { title, workload, runs };
  console.log(options.json ? formatJson(toJson(report)) : formatReport(report));
  if (options.html) await writeFile(options.html, await renderPage(report));
}

type Subject = Omit<Report, "runs">;

function generated({ scenario = "training", seed, nodes, processors }: SimulateOptions): Subject {
  if (nodes ?? processors) throw new Error(`${nodes ? "--nodes" : "--processors"} needs a trace`);
  return {
    title: `Scenario ${scenario}, seed ${seed}`,
    workload: generate(SCENARIOS[scenario as ScenarioName], seed),
  };
}

async function recorded(path: string, { scenario, nodes, processors }: SimulateOptions): Promise<Subject> {
  if (scenario) throw new Error("give a trace or --scenario, not both");
  if (!nodes && /\.[ct]sv(\.gz)?$/i.test(path)) throw new Error("a CSV of jobs needs --nodes FILE");
  if (nodes && /\.swf(\.gz)?$/i.test(path)) throw new Error("an SWF log takes --processors, not --nodes");
  const warn = (message: string): void => console.error(`berth: ${printable(message)}`);
  try {
    const workload = await (nodes ? readCsvFiles(path, nodes, warn) : readSwfFile(path, processors));
    return { title: basename(path), workload };
  } catch (error) {
    // The message quotes the file.
    throw new Error(printable((error as Error).message));
  }
}

function formatReport(report: Report): string {
  const { setting, sections, notes } = summarize(report);
  const table = formatTable([
    ["", ...report.runs.map(({ strategy }) => strategy)],
    ...sections.flatMap(({ title, rows }) => [
      [title],
      ...rows.map(([label, ...cells]) => [`  ${label}`, ...cells]),
    ]),
  ]);
  const paragraphs = [printable(`${report.title}: ${setting}`), table, notes.map(printable).join("\n")];
  return paragraphs.filter(Boolean).join("\n\n");
}
