import type { Command } from "commander";
import { cancelCommand } from "./cancel.ts";
import { capacityCommand } from "./capacity.ts";
import { describeCommand } from "./describe.ts";
import { extendCommand } from "./extend.ts";
import { historyCommand } from "./history.ts";
import { holdCommand, releaseCommand } from "./hold.ts";
import { logsCommand } from "./logs.ts";
import { maintenanceCommand } from "./maintenance.ts";
import { nodesCommand } from "./nodes.ts";
import { poolsCommand } from "./pools.ts";
import { queueCommand } from "./queue.ts";
import { steeringCommands } from "./steer.ts";
import { usageCommand } from "./usage.ts";
import { waitCommand } from "./wait.ts";

// The commands that talk to a running scheduler's API, by whom they are for.

export function jobCommands(): Command[] {
  return [
    queueCommand(),
    describeCommand(),
    logsCommand(),
    waitCommand(),
    extendCommand(),
    cancelCommand(),
    historyCommand(),
    usageCommand(),
  ];
}

export function roomCommands(): Command[] {
  return [nodesCommand(), capacityCommand(), poolsCommand(), holdCommand(), releaseCommand()];
}

export function operatorCommands(): Command[] {
  return [...steeringCommands(), maintenanceCommand()];
}
