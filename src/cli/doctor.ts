import type { Command } from "commander";
import { type ClientOptions, clientCommand } from "./client-options.ts";

export interface DoctorOptions extends ClientOptions {
  readonly config?: string;
}

export function doctorCommand(): Command {
  return clientCommand("doctor")
    .description("check the cluster, RBAC, database, webhook and providers, and say how to mend each")
    .option("--config <file>", "Berth's config, if the chart did not install it")
    .action(async (options: DoctorOptions) => (await import("./doctor-run.ts")).runDoctor(options));
}
