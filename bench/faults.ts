import { parseArgs } from "node:util";
import { runTrial, type Tally } from "../src/sim/faults/trial.ts";

// npm run faults -- [--long] [--from SEED] [--seeds COUNT] [--trace]

const { values } = parseArgs({
  options: {
    long: { type: "boolean", default: false },
    from: { type: "string", default: "1" },
    seeds: { type: "string" },
    trace: { type: "boolean", default: false },
  },
});
const { long } = values;
const [from, seeds] = [Number(values.from), Number(values.seeds ?? (long ? 200 : 10_000))];
if (!Number.isInteger(from) || !Number.isInteger(seeds) || seeds < 1)
  throw new Error("--from takes a whole number, and --seeds one from 1 up");

const tally: Tally = {};
let failures = 0;
for (let seed = from; seed < from + seeds; seed++) {
  const findings = await runTrial(seed, {
    long,
    tally,
    trace: values.trace ? console.log : undefined,
  });
  for (const [checker, complaint] of findings) console.error(`seed ${seed}: ${checker}: ${complaint}`);
  if (findings.size > 0) failures++;
}
console.table(tally);
console.log(`${seeds} ${long ? "long" : "short"} trials from seed ${from}: ${failures} failed`);
if (failures > 0)
  console.log(`To replay one: npm run faults --${long ? " --long" : ""} --from SEED --seeds 1 --trace`);
process.exitCode = failures > 0 ? 1 : 0;
