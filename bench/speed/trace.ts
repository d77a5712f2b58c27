import { join } from "node:path";
import { against, measureApart, median, spread } from "./figures.ts";

const FILE = "KTH-SP2-filtered.swf";

/** The whole command, from its start to its exit. */
export async function* trace(rounds: number): AsyncGenerator<string> {
  const folder = process.env.BERTH_TRACES;
  if (!folder) {
    yield `skipped: set BERTH_TRACES to the folder that holds ${FILE}`;
    return;
  }
  const seconds: number[] = [];
  while (seconds.length < rounds) {
    const began = performance.now();
    await measureApart("dist/cli/main.js", "simulate", join(folder, FILE), "--strategy=easy", "--json");
    seconds.push((performance.now() - began) / 1000);
  }
  yield `${FILE} under easy: ${spread(seconds, 1)} s ${against("5 s", median(seconds) <= 5)}`;
}
