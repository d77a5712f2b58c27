import type { Command } from "commander";
import { capacityCommand } from "./capacity.ts";
import { describeCommand } from "./describe.ts";
import { historyCommand } from "./history.ts";
import { holdCommand, releaseCommand } from "./hold.ts";
import { maintenanceCommand } from "./maintenance.ts";
import { poolsCommand } from "./pools.ts";
import { queueCommand } from "./queue.ts";
import { steeringCommands } from "./steer.ts";

/** Those that talk to a running scheduler's API. */
export function clientCommands(): Command[] {
  return [
    queueCommand(),
    describeCommand(),
    capacityCommand(),
    holdCommand(),
    releaseCommand(),
    poolsCommand(),
    historyCommand(),
    ...steeringCommands(),
    maintenanceCommand(),
  ];
}
