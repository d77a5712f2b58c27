import { Command } from "commander";
import { MANIFEST } from "../runtime/package.ts";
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

/** The whole command line. */
export function berthProgram(): Command {
  const sections = {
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

  const program = new Command("berth").description(MANIFEST.description).version(MANIFEST.version);
  for (const [heading, commands] of Object.entries(sections))
    for (const command of commands) program.addCommand(command.helpGroup(heading));
  program.commandsGroup("Help:").helpCommand(true);
  program.addCommand(completeCommand(program), { hidden: true });
  program.addCommand(issuerCommand(), { hidden: true });
  return program;
}
