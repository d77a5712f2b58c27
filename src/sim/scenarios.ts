import { HOUR, MINUTE, SECOND } from "../core/base/duration.ts";
import type { Amounts } from "../core/model/amounts.ts";
import type { NodeSpec } from "../core/model/specs.ts";
import { type Job, nodeOf, roleOf } from "./job.ts";
import { Random } from "./random.ts";
import type { Arrival, Workload } from "./workload.ts";

interface Scenario {
  readonly nodes: readonly NodeSpec[];
  readonly jobs: number;
  readonly meanGapMs: number;
  readonly kinds: readonly JobKind[];
}

interface JobKind extends Pick<Job, "name" | "priority" | "preemptible" | "topology"> {
  /** How often it comes, against the other kinds. */
  readonly weight: number;
  readonly sizes: readonly number[];
  readonly requests: Amounts;
  readonly medianRunMs: number;
}

const RACK = "example.com/rack";
const TEAMS = ["climate", "genomics", "language", "vision"];
const LIMIT_STEP_MS = 15 * MINUTE;

const cores = (count: number): Amounts => ({ cpu: count * 1000, memory: count * 4 * 2 ** 30 });
const gpus = (count: number): Amounts => ({ ...cores(count * 6), "nvidia.com/gpu": count });

function racks(count: number, prefix: string, capacity: Amounts): NodeSpec[] {
  return Array.from({ length: count * 8 }, (_, index) =>
    nodeOf(`${prefix}-${`${index + 1}`.padStart(2, "0")}`, capacity, { [RACK]: `rack-${(index >> 3) + 1}` }),
  );
}

const GPU_NODE = { ...cores(64), "nvidia.com/gpu": 8 };

/** Each keeps its cluster busy enough for the strategies to differ. */
export const SCENARIOS = {
  training: {
    nodes: racks(3, "gpu", GPU_NODE),
    jobs: 600,
    meanGapMs: 12 * MINUTE,
    kinds: [
      { name: "notebook", weight: 9, sizes: [1], requests: gpus(2), medianRunMs: 40 * MINUTE },
      { name: "sweep", weight: 5, sizes: [2, 4, 8], requests: gpus(2), medianRunMs: HOUR },
      {
        name: "finetune",
        weight: 5,
        sizes: [1, 2, 4],
        requests: gpus(8),
        medianRunMs: 2 * HOUR,
        topology: { required: RACK },
      },
      {
        name: "pretrain",
        weight: 1,
        sizes: [8, 12, 16],
        requests: gpus(8),
        medianRunMs: 3 * HOUR,
        topology: { preferred: RACK },
      },
    ],
  },
  hpc: {
    nodes: racks(8, "cpu", cores(64)),
    jobs: 1000,
    meanGapMs: 17 * MINUTE,
    kinds: [
      { name: "debug", weight: 8, sizes: [1, 2, 4], requests: cores(64), medianRunMs: 5 * MINUTE },
      { name: "solver", weight: 11, sizes: [2, 4, 8, 16], requests: cores(64), medianRunMs: 90 * MINUTE },
      { name: "hero", weight: 1, sizes: [32, 48, 64], requests: cores(64), medianRunMs: 2 * HOUR },
    ],
  },
  preemption: {
    nodes: racks(2, "gpu", GPU_NODE),
    jobs: 400,
    meanGapMs: 15 * MINUTE,
    kinds: [
      { name: "urgent", weight: 1, sizes: [2, 4], requests: gpus(8), medianRunMs: HOUR / 2, priority: 100 },
      { name: "train", weight: 4, sizes: [1, 2, 4, 8], requests: gpus(8), medianRunMs: 90 * MINUTE },
      { name: "filler", weight: 5, sizes: [1, 2], requests: gpus(4), medianRunMs: HOUR, preemptible: true },
    ],
  },
} satisfies Record<string, Scenario>;

export type ScenarioName = keyof typeof SCENARIOS;

/** Poisson arrivals and log-normal run times, with limits as generous as users make them. */
export function generate({ nodes, jobs, meanGapMs, kinds }: Scenario, seed: number): Workload {
  const random = new Random(seed);
  const urn = kinds.flatMap((kind) => Array<JobKind>(kind.weight).fill(kind));
  let now = 0;
  const arrival = (index: number): Arrival => {
    const { name, weight: _, sizes, requests, medianRunMs, ...marks } = random.pick(urn);
    const runMs = roundUp(random.logNormal(medianRunMs, 0.7), SECOND);
    if (index > 0) now += roundUp(random.exponential(meanGapMs), SECOND);
    return {
      ...marks,
      name: `${name}-${index + 1}`,
      namespace: random.pick(TEAMS),
      submitAt: now,
      pods: Array(random.pick(sizes)).fill(roleOf(requests)),
      runMs,
      limitMs: marks.preemptible ? undefined : roundUp(runMs * (1 + 3 * random.next()), LIMIT_STEP_MS),
    };
  };
  return { nodes, jobs: Array.from({ length: jobs }, (_, index) => arrival(index)), leftOut: new Map() };
}

function roundUp(ms: number, stepMs: number): number {
  return Math.ceil(ms / stepMs) * stepMs;
}
