import { Command } from "commander";
import { isLoopback } from "../../http/loopback.ts";
import { stopSignal } from "../../service/stop-signal.ts";
import { listenOption } from "../input/listen-option.ts";
import type { SandboxOptions } from "./sandbox-run.ts";

export function sandboxCommand(): Command {
  return new Command("sandbox")
    .description("try Berth on a real control plane of its own, with stand-in nodes")
    .option("--config <file>", "Berth's config, in YAML. It is read again when it changes")
    .addOption(listenOption("the API's address, on loopback (default: 127.0.0.1:8080, or else a free port)"))
    .action(async (options: SandboxOptions) => {
      if (options.listen && !isLoopback(options.listen.host))
        throw new Error(
          "the sandbox asks nobody for a token, so --listen must be a loopback address, such as 127.0.0.1",
        );
      const signal = stopSignal();
      const { findBinaries } = await import("../../sandbox/binaries.ts");
      const { MissingComponent } = await import("../../sandbox/toolset.ts");
      try {
        await findBinaries();
      } catch (error) {
        if (!(error instanceof MissingComponent)) throw error;
        const { runInMemory } = await import("./sandbox-in-memory.ts");
        return runInMemory(options.config, error);
      }
      const { runSandbox } = await import("./sandbox-run.ts");
      await runSandbox(options, signal);
    });
}
