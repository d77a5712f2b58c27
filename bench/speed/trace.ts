import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sum } from "../../src/core/base/collections.ts";
import type { Figures } from "../../src/sim/figures.ts";
import { Random } from "../../src/sim/random.ts";
import { BUILDS } from "./contenders.ts";
import { against, measureApart, median, spread, traceFile } from "./figures.ts";

const KTH = "KTH-SP2-filtered.swf";
/** About as large as the logs of LLNL's Atlas and CEA's Curie. */
const MACHINES = [
  { processors: 9216, jobs: 43_000 },
  { processors: 93_312, jobs: 313_000 },
];
const LOAD = 0.65;
const DAY_SECONDS = 86_400;

/** The whole command, from its start to its exit. */
export async function* trace(rounds: number): AsyncGenerator<string> {
  for (const [name, folder] of BUILDS) {
    const seconds: number[] = [];
    while (seconds.length < rounds) seconds.push((await replayed(folder, traceFile(KTH))).seconds);
    yield `${name}, ${KTH} under easy: ${spread(seconds, 1)} s ${against("3 s", median(seconds) <= 3)}`;
  }
}

/** The same for generated logs of large machines. */
export async function* largeTraces(): AsyncGenerator<string> {
  const folder = await mkdtemp(join(tmpdir(), "berth-bench-"));
  try {
    for (const { processors, jobs } of MACHINES) {
      await writeFile(join(folder, "log.swf"), logOf(processors, jobs));
      const { seconds, waitSeconds } = await replayed(
        ".",
        join(folder, "log.swf"),
        "--max-old-space-size=2048",
      );
      yield `${jobs} jobs on ${processors} processors, which wait ${waitSeconds?.toFixed(0)} s on average: ${seconds.toFixed(0)} s ${against("120 s", seconds <= 120)}`;
    }
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function replayed(
  build: string,
  path: string,
  ...flags: string[]
): Promise<{ seconds: number; waitSeconds: number | null }> {
  const began = performance.now();
  const { meanWaitSeconds } = await measureApart<Figures>(
    ...flags,
    join(build, "dist/cli/main.js"),
    "simulate",
    path,
    "--strategy=easy",
    "--json",
  );
  return { seconds: (performance.now() - began) / 1000, waitSeconds: meanWaitSeconds };
}

/** Most jobs are small and short, and a few take most of the machine. Sizes are powers of two, and limits are loose. */
function logOf(processors: number, count: number): string {
  const random = new Random(1);
  const jobs = Array.from({ length: count }, () => ({
    size: 2 ** Math.floor(Math.log2(processors) * random.next() * random.next()),
    run: Math.ceil(10 * (DAY_SECONDS / 10) ** random.next()),
  }));
  const gap = sum(jobs, ({ size, run }) => size * run) / (LOAD * processors * count);
  let at = 0;
  const rows = jobs.map(({ size, run }, i) => {
    at += random.exponential(gap);
    const limit = Math.min(DAY_SECONDS, Math.ceil((run * random.int(1, 10)) / 1800) * 1800);
    return [
      i + 1,
      Math.floor(at),
      -1,
      run,
      size,
      -1,
      -1,
      size,
      limit,
      -1,
      1,
      random.int(1, 500),
      1,
      -1,
      -1,
      -1,
      -1,
      -1,
    ].join(" ");
  });
  return [`; MaxProcs: ${processors}`, ...rows].join("\n");
}
