#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { tuneCollector } from "../service/collector.ts";
import { agentCommand } from "./commands/agent.ts";
import { clientCommands } from "./commands/client-commands.ts";
import { clustersCommand } from "./commands/clusters.ts";
import { dashboardCommand } from "./commands/dashboard.ts";
import { doctorCommand } from "./commands/doctor.ts";
import { hubCommand } from "./commands/hub.ts";
import { issuerCommand } from "./commands/issuer.ts";
import { jobsCommand } from "./commands/jobs.ts";
import { probeCommand } from "./commands/probe.ts";
import { providerCommand } from "./commands/provider.ts";
import { sandboxCommand } from "./commands/sandbox.ts";
import { serveCommand } from "./commands/serve.ts";
import { simulateCommand } from "./commands/simulate.ts";
import { submitCommand } from "./commands/submit.ts";

const { version, description } = createRequire(import.meta.url)("../../package.json");

const program = new Command("berth").description(description).version(version);
for (const command of [
  serveCommand(),
  ...clientCommands(),
  simulateCommand(),
  sandboxCommand(),
  dashboardCommand(),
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
program.addCommand(issuerCommand(), { hidden: true });

tuneCollector();
try {
  await program.parseAsync();
} catch (error) {
  console.error(`berth: ${(error as Error).message}`);
  process.exitCode = 1;
}
