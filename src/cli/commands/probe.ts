import { Command } from "commander";
import { DAY } from "../../core/base/duration.ts";
import { sleep } from "../../engine/ports/clock.ts";
import { VARIABLES } from "../../probe/layout.ts";
import { readSettings, sharedDir } from "../../probe/settings.ts";
import { stage } from "../../probe/stage.ts";
import { stopSignal } from "../../service/stop-signal.ts";
import { systemClock } from "../../service/system-clock.ts";

export function probeCommand(): Command {
  const command = new Command("probe")
    .description("follow a pod's tasks in an outside queue; the webhook adds this to the pod")
    .action(probe);
  command
    .command("stage")
    .description("put the hook on the pod's shared volume")
    .action(() => stage(sharedDir(process.env)));
  return command;
}

/** It always exits with 0, since any other code would fail a pod whose application has succeeded. */
async function probe(): Promise<void> {
  const signal = stopSignal();
  if (process.env[VARIABLES.role] !== "consumer") await follow(signal);
  // Under restartPolicy: Always an exit would be a crash loop, and the pod would never be ready.
  if (process.env[VARIABLES.stay]) await stayUntil(signal);
  // Without waiting for a vendor's answer that nobody needs.
  process.exit(0);
}

async function stayUntil(signal: AbortSignal): Promise<void> {
  console.log("The probe has nothing to do, and stays until its pod ends.");
  while (!signal.aborted) await sleep(systemClock, DAY, signal);
}

async function follow(signal: AbortSignal): Promise<void> {
  const [{ pino, destination }, { runProbe }] = await Promise.all([
    import("pino"),
    import("../../probe/probe.ts"),
  ]);
  const log = pino(destination({ sync: true }));
  process.on("uncaughtException", ({ name }) => log.error(`unexpected ${name}; carrying on`));
  try {
    await runProbe({ ...readSettings(process.env), clock: systemClock, log }, signal);
  } catch (error) {
    log.error((error as Error).message);
  }
}
