import { Command } from "commander";
import { vi } from "vitest";
import { jobCommands, operatorCommands, roomCommands } from "../../src/cli/commands/client-commands.ts";
import { simulateCommand } from "../../src/cli/commands/simulate.ts";

/** Runs a command in the test's own process, and gives what it printed. */
export async function berth(...args: string[]): Promise<string> {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  const program = new Command();
  for (const command of [...jobCommands(), ...roomCommands(), ...operatorCommands(), simulateCommand()])
    program.addCommand(command.exitOverride().configureOutput({ writeErr() {} }));
  try {
    await program.parseAsync(args, { from: "user" });
    return log.mock.calls.join("\n");
  } finally {
    log.mockRestore();
  }
}
