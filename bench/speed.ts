import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { flood } from "./sharing/flood.ts";
import { floodModel } from "./sharing/flood-model.ts";
import { guarantees } from "./sharing/guarantees.ts";
import { itp } from "./sharing/itp.ts";
import { plans } from "./sharing/plans.ts";
import { spares } from "./sharing/spares.ts";
import { twoQueue } from "./sharing/two-queue.ts";
import { weights } from "./sharing/weights.ts";
import { capacity } from "./speed/capacity.ts";
import { conservative, cycle, million, rules, tenants } from "./speed/cycle.ts";
import { claims, devices } from "./speed/devices.ts";
import type { Benchmark } from "./speed/figures.ts";
import { growth } from "./speed/growth.ts";
import { hub } from "./speed/hub.ts";
import { hubLimits } from "./speed/hub-limits.ts";
import { latency } from "./speed/latency.ts";
import { saturation } from "./speed/saturation.ts";
import { stalls } from "./speed/stalls.ts";
import { status } from "./speed/status.ts";
import { sustained } from "./speed/sustained.ts";
import { takeOver } from "./speed/take-over.ts";
import { throughput } from "./speed/throughput.ts";
import { largeTraces, trace } from "./speed/trace.ts";

// npm run bench -- [--rounds N] [--seconds N] [NAME...]

const BENCHMARKS: Record<string, Benchmark> = {
  throughput,
  "take-over": takeOver,
  latency,
  sustained,
  status,
  stalls,
  cycle,
  million,
  rules,
  conservative,
  growth,
  tenants,
  claims,
  devices,
  capacity,
  trace,
  "large-traces": largeTraces,
  itp,
  plans,
  saturation,
  hub,
  "hub-limits": hubLimits,
  weights,
  flood,
  "flood-model": floodModel,
  guarantees,
  spares,
  "two-queue": twoQueue,
};

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "3" }, seconds: { type: "string", default: "300" } },
  allowPositionals: true,
});
const names = positionals.length > 0 ? positionals : Object.keys(BENCHMARKS);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown)
  throw new Error(`no benchmark is called ${unknown}; there are ${Object.keys(BENCHMARKS).join(", ")}`);

console.log(
  `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
for (const name of names) {
  console.log(`\n${name}`);
  for await (const line of BENCHMARKS[name]!(Number(values.rounds), { seconds: Number(values.seconds) }))
    console.log(`  ${line}`);
}
