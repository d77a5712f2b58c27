import { loadConfig, settingsFrom } from "../../config/config.ts";
import { EXAMPLE_NODES, EXAMPLE_POOLS, STAND_INS, tourExamples } from "../../sandbox/examples.ts";
import { playInMemory } from "../../sandbox/in-memory.ts";

/** The sandbox's tour for a machine that has only Node. */
export async function runInMemory(configPath: string | undefined, missing: Error): Promise<void> {
  const settings = settingsFrom(await loadConfig(configPath, EXAMPLE_POOLS));
  console.log(
    `${missing.message} Until then, here are the Jobs in examples/ on an in-memory cluster. ${STAND_INS}\n`,
  );
  await playInMemory(EXAMPLE_NODES, await tourExamples(), settings, console.log);
  console.log("\nTo compare strategies on a larger workload: npx berth simulate --strategy fcfs,easy");
}
