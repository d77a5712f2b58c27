import { parseConfig, settingsFrom } from "../../src/config/config.ts";
import type { Figures } from "../../src/sim/figures.ts";
import { simulate } from "../../src/sim/simulate.ts";
import { readSwfFile } from "../../src/sim/traces/read.ts";
import type { Workload } from "../../src/sim/workload.ts";
import { against, percent, traceFile } from "../speed/figures.ts";
import { ITP_TRACES, nodesFor, readItp } from "./itp-trace.ts";
import { gpuNodes } from "./nodes.ts";

const KTH = "KTH-SP2-filtered.swf";

/** What predicted run times do for waits, and how often the range of an estimate holds the true start. */
export async function* plans(): AsyncGenerator<string> {
  const kth = await readSwfFile(traceFile(KTH));
  const run = (config: string): Promise<Figures> => figuresOf(kth, `{${config}, forecastDepth: 0}`);
  yield `${KTH} under easy: ${waits(await run("strategy: easy"))}`;
  const rival = await run("strategy: easy, backfillOrder: shortest, predictRunTimes: true");
  yield `${KTH} under EASY++: ${waits(rival)}`;
  const express = await run("strategy: express");
  const met =
    (express.meanBoundedSlowdown ?? Infinity) <= 50 &&
    (express.waitSeconds?.max ?? Infinity) <= (rival.waitSeconds?.max ?? 0);
  yield `${KTH} under express: ${waits(express)} ${against("50, and EASY++'s longest wait", met)}`;
  yield `${KTH} by default: ${waitsAndRanges(await figuresOf(kth, ""))}`;
  for (const trace of ITP_TRACES) {
    const jobs = await readItp(trace);
    const workload = { nodes: gpuNodes(nodesFor(jobs)), jobs, leftOut: new Map() };
    yield `${trace} by default: ${waitsAndRanges(await figuresOf(workload, ""))}`;
  }
}

async function figuresOf(workload: Workload, config: string): Promise<Figures> {
  return (await simulate(workload, settingsFrom(parseConfig(config)))).figures;
}

function waits({ meanBoundedSlowdown, meanWaitSeconds, waitSeconds }: Figures): string {
  const [slowdown, mean] = [meanBoundedSlowdown?.toFixed(2), meanWaitSeconds?.toFixed(1)];
  return `mean bounded slowdown ${slowdown}, mean wait ${mean} s, longest ${waitSeconds?.max} s`;
}

function waitsAndRanges(figures: Figures): string {
  const { jobs = 0, held = 0, medianWidthSeconds } = figures.startRanges ?? {};
  return `${waits(figures)}; ${percent(held)} of ${jobs} ranges held, median width ${medianWidthSeconds} s`;
}
