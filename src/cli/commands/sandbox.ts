import { Command } from "commander";
import { stopSignal } from "../../service/stop-signal.ts";

export function sandboxCommand(): Command {
  return new Command("sandbox")
    .description("try Berth on a real control plane of its own, with stand-in nodes")
    .option("--config <file>", "settings, in YAML, as for serve")
    .action(async ({ config }: { config?: string }) => {
      const signal = stopSignal();
      const { findBinaries } = await import("../../sandbox/binaries.ts");
      const { MissingComponent } = await import("../../sandbox/toolset.ts");
      try {
        await findBinaries();
      } catch (error) {
        if (!(error instanceof MissingComponent)) throw error;
        const { runInMemory } = await import("./sandbox-in-memory.ts");
        return runInMemory(config, error);
      }
      const { runSandbox } = await import("./sandbox-run.ts");
      await runSandbox(config, signal);
    });
}
