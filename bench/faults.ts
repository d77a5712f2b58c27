import { parseArgs } from "node:util";
import { runTrial, type Tally } from "../src/sim/faults/trial.ts";

// npm run faults -- [--from SEED] [--seeds COUNT]

const { values } = parseArgs({
  options: { from: { type: "string", default: "1" }, seeds: { type: "string", default: "10000" } },
});
const [from, seeds] = [Number(values.from), Number(values.seeds)];
const tally: Tally = {};
let failures = 0;
for (let seed = from; seed < from + seeds; seed++) {
  await runTrial(seed, tally).catch((error: Error) => {
    failures++;
    console.error(seeds === 1 ? error : error.message);
  });
}
console.table(tally);
console.log(`${seeds} seeds from ${from}: ${failures} failed`);
process.exitCode = failures > 0 ? 1 : 0;
