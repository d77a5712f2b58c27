import { mkdir, writeFile } from "node:fs/promises";
import { cpus, loadavg, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { startControlPlane } from "../src/sandbox/control-plane.ts";
import { startPostgres } from "../test/support/postgres.ts";
import { runChaos } from "./chaos/run.ts";
import { CONTROL_PLANE } from "./chaos/stage.ts";

// npm run chaos -- [--gangs N] [--strikes N] [--seed N]

const { values } = parseArgs({
  options: {
    gangs: { type: "string", default: "2000" },
    strikes: { type: "string", default: "50" },
    seed: { type: "string", default: "1" },
  },
});
const [gangs, strikes, seed] = [Number(values.gangs), Number(values.strikes), Number(values.seed)];
if (![gangs, strikes, seed].every((value) => Number.isInteger(value) && value > 0))
  throw new Error("--gangs, --strikes and --seed take whole numbers from 1");

console.log(
  `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
const [plane, postgres] = await Promise.all([startControlPlane(CONTROL_PLANE), startPostgres()]);
const { figures, violations, logs } = await runChaos(
  { plane, postgres },
  { gangs, strikes, seed },
  console.log,
).finally(() => Promise.all([plane.stop(), postgres.stop()]));
console.table({ ...figures, "load average, 15 minutes": loadavg()[2] });
console.log(violations.join("\n") || "No violations.");
await mkdir("build", { recursive: true });
await writeFile("build/chaos.log", logs);
console.log("The replicas' logs are in build/chaos.log.");
process.exitCode = violations.length > 0 ? 1 : 0;
