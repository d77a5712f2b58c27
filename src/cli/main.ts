#!/usr/bin/env node

import { Command } from "commander";
import { MANIFEST } from "../runtime/package.ts";
import { tuneCollector } from "../service/collector.ts";
import { agentCommand } from "./commands/agent.ts";
import { jobCommands, operatorCommands, roomCommands } from "./commands/client-commands.ts";
import { clustersCommand } from "./commands/clusters.ts";
import { completeCommand, completionCommand } from "./commands/completion.ts";
import { dashboardCommand } from "./commands/dashboard.ts";
import { doctorCommand } from "./commands/doctor.ts";
import { hubCommand } from "./commands/hub.ts";
import { issuerCommand } from "./commands/issuer.ts";
import { jobsCommand } from "./commands/jobs.ts";
import { probeCommand } from "./commands/probe.ts";
import { providerCommand } from "./commands/provider.ts";
import { runCommand } from "./commands/run.ts";
import { sandboxCommand } from "./commands/sandbox.ts";
import { serveCommand } from "./commands/serve.ts";
import { simulateCommand } from "./commands/simulate.ts";
import { submitCommand } from "./commands/submit.ts";

const { version, description } = MANIFEST;

const SECTIONS = {
  "Running jobs:": [runCommand(), ...jobCommands()],
  "Finding room:": [...roomCommands(), dashboardCommand()],
  "Trying Berth:": [sandboxCommand(), simulateCommand()],
  "Operating a cluster:": [
    serveCommand(),
    doctorCommand(),
    ...operatorCommands(),
    providerCommand(),
    probeCommand(),
  ],
  "Several clusters, through a hub:": [
    submitCommand(),
    jobsCommand(),
    clustersCommand(),
    hubCommand(),
    agentCommand(),
  ],
  "Help:": [completionCommand()],
};

const program = new Command("berth").description(description).version(version);
for (const [heading, commands] of Object.entries(SECTIONS))
  for (const command of commands) program.addCommand(command.helpGroup(heading));
program.commandsGroup("Help:").helpCommand(true);
program.addCommand(completeCommand(program), { hidden: true });
program.addCommand(issuerCommand(), { hidden: true });

tuneCollector();
try {
  await program.parseAsync();
} catch (error) {
  console.error(`berth: ${(error as Error).message}`);
  process.exitCode = 1;
}
