import { describe, expect, test } from "vitest";
import { parseConfig, settingsFrom } from "../../src/config/config.ts";
import { simulate } from "../../src/sim/simulate.ts";
import { readJobsAndNodes, readSwfFile } from "../../src/sim/traces/read.ts";
import type { Workload } from "../../src/sim/workload.ts";
import { tracePath } from "./folder.ts";

async function figuresOf(workload: Workload, config = "") {
  return (await simulate(workload, settingsFrom({ ...parseConfig(config), forecastDepth: 0 }))).figures;
}

const kth = async (config: string) => figuresOf(await readSwfFile(tracePath("KTH-SP2-filtered.swf")), config);
const offBy = (value: number | null, expected: number): number => Math.abs(value! / expected - 1);

// docs/reference/simulator.md says where the files and the expected figures come from.
describe("public traces, in the folder $BERTH_TRACES", () => {
  test("KTH under FCFS is within 0.1% of the reference mean wait", async () => {
    const { jobs, meanWaitSeconds } = await kth("strategy: fcfs");
    expect(jobs).toBe(28_481);
    expect(offBy(meanWaitSeconds, 353_776.4)).toBeLessThan(0.001);
  });

  test("KTH under EASY is within 2% of the published figures", async () => {
    const { meanWaitSeconds, meanBoundedSlowdown } = await kth("strategy: easy");
    expect(offBy(meanWaitSeconds, 6837)).toBeLessThan(0.02);
    expect(offBy(meanBoundedSlowdown, 92.58)).toBeLessThan(0.02);
  });

  test("KTH, shortest first with predicted run times, does as well as EASY++", async () => {
    const { meanBoundedSlowdown } = await kth("{backfillOrder: shortest, predictRunTimes: true}");
    expect(meanBoundedSlowdown).toBeLessThanOrEqual(63.5);
  });

  test("KTH under express reaches a slowdown of 50, with a longest wait below that of EASY++", async () => {
    const { meanBoundedSlowdown, waitSeconds } = await kth("strategy: express");
    expect(meanBoundedSlowdown).toBeLessThanOrEqual(50);
    expect(waitSeconds?.max).toBeLessThanOrEqual(583_026);
  });

  test("KTH by default beats EASY, starts no job after its reserved time, and has ranges that hold", async () => {
    const { meanBoundedSlowdown, startEstimates, startRanges } = await kth("");
    expect(meanBoundedSlowdown).toBeLessThan(72);
    expect(startEstimates.reserved?.startedLate).toBe(0);
    expect(startRanges?.held).toBeCloseTo(0.8, 1);
  });

  test("NASA, gzipped and without sizes or limits requested, runs whole", async () => {
    const { jobs, neverStarted } = await figuresOf(
      await readSwfFile(tracePath("NASA-iPSC-1993-3.1-cln.swf.gz")),
    );
    expect([jobs, neverStarted]).toEqual([18_239, {}]);
  });

  test("openb runs whole, but for the pods that have no run time", async () => {
    const files = [
      tracePath("openb_pod_list_default.csv"),
      tracePath("openb_node_list_all_node.csv"),
    ] as const;
    const workload = await readJobsAndNodes(...files, expect.unreachable);
    expect(workload.nodes).toHaveLength(1523);
    expect([...workload.leftOut]).toEqual([["never scheduled", 897]]);
    const { jobs, neverStarted, utilizationByResource } = await figuresOf(workload);
    expect([jobs, neverStarted]).toEqual([8152 - 897, {}]);
    // The sum of num_gpu × gpu_milli × run time, over 6,212 GPUs and the time until the last pod ends.
    expect(utilizationByResource["nvidia.com/gpu"]).toBeCloseTo(0.002312, 6);
  });
});
