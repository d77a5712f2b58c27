import { existsSync } from "node:fs";
import { appendFile, realpath, rm, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { type Config, loadConfig, settingsFrom } from "../../config/config.ts";
import { sharingWarnings } from "../../config/warnings.ts";
import { matches, selectorFor } from "../../core/model/labels.ts";
import type { StrategyName } from "../../core/queue/strategy.ts";
import { Federation } from "../../sim/hub/federation.ts";
import { FederationRun } from "../../sim/hub/federation-run.ts";
import { figuresOf, type SelectionFigures } from "../../sim/hub/figures.ts";
import { renderPage } from "../../sim/report/page.ts";
import { type Report, type Run, toJson } from "../../sim/report/report.ts";
import { summarize } from "../../sim/report/summary.ts";
import { generate, SCENARIOS, type ScenarioName } from "../../sim/scenarios.ts";
import { simulate } from "../../sim/simulate.ts";
import { readJobsAndNodes, readSwfFile } from "../../sim/traces/read.ts";
import { showProgress } from "../format/simulate-progress.ts";
import { formatJson, formatTable, printable } from "../format/terminal.ts";
import { readYamlFile } from "../input/user-files.ts";
import { COMPARISONS, formatSelections, isComparison } from "./simulate-comparisons.ts";
import { poolsToReplay } from "./simulate-pools.ts";

export interface SimulateOptions {
  readonly nodes?: string;
  readonly processors?: number;
  readonly timeZone?: string;
  readonly scenario?: ScenarioName | keyof typeof COMPARISONS;
  readonly clusters?: string;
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
  if (options.timeZone && trace === undefined) throw new Error("--time-zone needs a trace");
  const file = await loadConfig(options.config);
  const config: Config = {
    ...file,
    backfillOrder: options.backfillOrder ?? file.backfillOrder,
    predictRunTimes: options.predictRunTimes ?? file.predictRunTimes,
    forecastDepth: options.forecasts ? file.forecastDepth : 0,
  };
  if (options.clusters !== undefined) return runOverClusters(options.clusters, trace, config, options);
  if (isComparison(options.scenario) && trace === undefined) {
    const [strategy = config.strategy, ...more] = options.strategy ?? [];
    if (options.html || more.length > 0)
      throw new Error(`--scenario ${options.scenario} takes one strategy, and has no HTML report`);
    const compare = COMPARISONS[options.scenario];
    console.log(await compare(settingsFrom({ ...config, strategy }), options.seed, options.json ?? false));
    return;
  }
  if (options.html) await requireWritable(options.html);
  const { title, workload } = trace === undefined ? generated(options) : await recorded(trace, options);

  const pools = poolsToReplay(config, workload, warn);
  const usable = workload.nodes.filter(({ labels }) => matches(selectorFor(config.nodeSelector), labels));
  for (const warning of sharingWarnings({ ...config, pools }, usable)) warn(warning);
  const runs: Run[] = [];
  for (const strategy of options.strategy ?? [config.strategy]) {
    const settings = settingsFrom({ ...config, strategy, pools });
    const progress = showProgress(strategy, workload.jobs.length);
    const outcome = await simulate(workload, settings, progress.update).finally(progress.clear);
    runs.push({ strategy, settings, ...outcome });
  }

  const [first, ...others] = runs;
  if (!first) throw new Error("there is no strategy to simulate");
  const report: Report = { title, workload, runs: [first, ...others] };
  console.log(options.json ? formatJson(toJson(report)) : formatReport(report));
  if (options.html) await writeFile(options.html, await renderPage(report));
}

async function runOverClusters(
  path: string,
  trace: string | undefined,
  config: Config,
  options: SimulateOptions,
): Promise<void> {
  const [strategy = config.strategy, ...more] = options.strategy ?? [];
  if (more.length > 0 || isComparison(options.scenario))
    throw new Error("--clusters takes one strategy, and a scenario that is not a comparison itself");
  const federation = await readYamlFile(path, Federation);
  const { title, workload } =
    trace === undefined ? generated(options) : await recorded(trace, options, federation);
  const settings = settingsFrom({ ...config, strategy, pools: poolsToReplay(config, workload, warn) });

  const selections: Record<string, SelectionFigures> = {};
  for (const [name, selection] of Object.entries(federation.selections)) {
    const play = new FederationRun(federation.clusters, selection, settings, options.seed);
    const progress = showProgress(name, workload.jobs.length);
    await play.run(workload.jobs, progress.update).finally(progress.clear);
    selections[name] = figuresOf(play, federation.priced);
  }
  const leftOut = Object.fromEntries(workload.leftOut);
  console.log(options.json ? formatJson({ selections, leftOut }) : formatSelections(title, selections));
}

/** Better to hear of it before a long run than after. Only opening a path tells, but no empty file is left. */
async function requireWritable(path: string): Promise<void> {
  const existed = existsSync(path);
  await appendFile(path, "").catch(({ message }: Error) => {
    throw new Error(`cannot write the --html report: ${message}`);
  });
  if (!existed) await rm(await realpath(path));
}

type Subject = Omit<Report, "runs">;

function generated({ scenario = "training", seed, nodes, processors }: SimulateOptions): Subject {
  if (nodes ?? processors) throw new Error(`${nodes ? "--nodes" : "--processors"} needs a trace`);
  return {
    title: `Scenario ${scenario}, seed ${seed}`,
    workload: generate(SCENARIOS[scenario as ScenarioName], seed),
  };
}

async function recorded(path: string, options: SimulateOptions, federation?: Federation): Promise<Subject> {
  const { scenario, nodes, processors, timeZone } = options;
  const csv = /\.[ct]sv(\.gz)?$/i.test(path);
  if (scenario) throw new Error("give a trace or --scenario, not both");
  if (csv && !nodes && !federation) throw new Error("a CSV of jobs needs --nodes FILE");
  if (nodes && /\.swf(\.gz)?$/i.test(path)) throw new Error("an SWF log takes --processors, not --nodes");
  const machines =
    nodes ??
    (csv || /\.sacct(\.gz)?$/i.test(path) ? federation?.clusters.flatMap(({ nodes }) => nodes) : undefined);
  if (timeZone && !machines)
    throw new Error("--time-zone is only for the output of sacct, with --nodes FILE");
  try {
    const workload = await (machines
      ? readJobsAndNodes(path, machines, warn, timeZone)
      : readSwfFile(path, { processors, asGangs: federation !== undefined }));
    return { title: basename(path), workload };
  } catch (error) {
    // The message quotes the file.
    throw new Error(printable((error as Error).message));
  }
}

function warn(message: string): void {
  console.error(`berth: ${printable(message)}`);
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
