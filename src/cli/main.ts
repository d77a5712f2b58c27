#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { agentCommand } from "./agent.ts";
import { clientCommands } from "./client-commands.ts";
import { clustersCommand } from "./clusters.ts";
import { tuneCollector } from "./collector.ts";
import { doctorCommand } from "./doctor.ts";
import { hubCommand } from "./hub.ts";
import { jobsCommand } from "./jobs.ts";
import { probeCommand } from "./probe.ts";
import { providerCommand } from "./provider.ts";
import { sandboxCommand } from "./sandbox.ts";
import { serveCommand } from "./serve.ts";
import { simulateCommand } from "./simulate.ts";
import { submitCommand } from "./submit.ts";

const { version, description } = createRequire(import.meta.url)("../../package.json");

const program = new Command("berth").description(description).version(version);
for (const command of [
  serveCommand(),
  ...clientCommands(),
  simulateCommand(),
  sandboxCommand(),
  doctorCommand(),
  providerCommand(),
  probeCommand(),
  hubCommand(),
  agentCommand(),
  submitCommand(),
  clustersCommand(),
  jobsCommand(),
])
  program.addCommand(command);

tuneCollector();
try {
  await program.parseAsync();
} catch (error) {
  console.error(`berth: ${(error as Error).message}`);
  process.exitCode = 1;
}
