import type { Command } from "commander";
import { clientCommand } from "../input/client-options.ts";
import type { DoctorOptions } from "./doctor-run.ts";

export function doctorCommand(): Command {
  return clientCommand("doctor")
    .description("check the cluster, RBAC, database, webhook and providers, and say how to mend each")
    .option("--config <file>", "Berth's config, if the chart did not install it")
    .action(async (options: DoctorOptions) => (await import("./doctor-run.ts")).runDoctor(options));
}
