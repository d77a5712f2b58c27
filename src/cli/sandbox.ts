import { Command } from "commander";
import { stopSignal } from "./stop-signal.ts";

export function sandboxCommand(): Command {
  return new Command("sandbox")
    .description("try Berth on a real control plane of its own, with stand-in nodes")
    .option("--config <file>", "settings, in YAML, as for serve")
    .action(async ({ config }: { config?: string }) => {
      const signal = stopSignal();
      const { runSandbox } = await import("./sandbox-run.ts");
      await runSandbox(config, signal);
    });
}
