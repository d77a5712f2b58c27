import { type Command, InvalidArgumentError, Option } from "commander";
import { hubClientCommand, WITHOUT_HUB } from "../input/hub-options.ts";
import { withSelectionOptions } from "../input/hub-selection.ts";
import type { SubmitOptions } from "./submit-run.ts";

export function submitCommand(): Command {
  const gather = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];
  const command = hubClientCommand("submit")
    .description("send a job to a hub, which chooses its cluster")
    .showHelpAfterError(WITHOUT_HUB)
    .option(
      "-f, --filename <file>",
      "a manifest of one object, with its claims and their templates, or - for stdin",
    )
    .addOption(
      new Option("--payload <file>", "text for another system, such as a batch script").conflicts("filename"),
    )
    .option(
      "-n, --namespace <name>",
      "the job's namespace (default: the manifest's, else the token's only one, else default)",
    )
    .option("--name <name>", "the job's name (default: the manifest's)")
    .option(
      "--shape <shape>",
      "what the job needs, such as 8xnvidia.com/gpu=2. Repeat it for other shapes that would do (default: the manifest's)",
      gather,
    )
    .option("--config <file>", "a Berth's config, for its workloadKinds and schedulerNames")
    .option(
      "--kubeconfig <file>",
      "the cluster with the claims' templates that the file lacks (default: kubectl's)",
    )
    .option("--time-limit <duration>", "how long to plan for (default: the manifest's, else 1h)")
    .option(
      "--attribute <key=value>",
      "a value that expressions read as job.KEY. It is taken as JSON, or else as text",
      addAttribute,
    )
    .option("--key <text>", "an idempotency key: the same job under the same key is submitted only once")
    .option("--dry-run", "only show where the job would go, and why");
  return withSelectionOptions(command).action(async (options: SubmitOptions) =>
    (await import("./submit-run.ts")).submit(options),
  );
}

function addAttribute(pair: string, earlier: SubmitOptions["attribute"] = {}): SubmitOptions["attribute"] {
  const [, key, text = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  if (key === undefined) throw new InvalidArgumentError("Write it as KEY=VALUE.");
  try {
    return { ...earlier, [key]: JSON.parse(text) };
  } catch {
    return { ...earlier, [key]: text };
  }
}
