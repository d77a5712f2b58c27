import type { Command } from "commander";
import { capacityCommand } from "./capacity.ts";
import { describeCommand } from "./describe.ts";
import { holdCommand, releaseCommand } from "./hold.ts";
import { poolsCommand } from "./pools.ts";
import { queueCommand } from "./queue.ts";

/** Those that talk to a running scheduler's API. */
export function clientCommands(): Command[] {
  return [
    queueCommand(),
    describeCommand(),
    capacityCommand(),
    holdCommand(),
    releaseCommand(),
    poolsCommand(),
  ];
}
