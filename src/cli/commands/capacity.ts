import { type Command, InvalidArgumentError } from "commander";
import { formatFits, formatUsage } from "../format/capacity-text.ts";
import { formatJson } from "../format/terminal.ts";
import { namespaceOr } from "../input/client-options.ts";
import { type ShapeOptions, shapeCommand } from "../input/shape-options.ts";

export function capacityCommand(): Command {
  return shapeCommand("capacity")
    .description("say whether and when each shape would start; with none, show what is free")
    .option("--priority <number>", "the job's priority (default: that of its priority class)", parsePriority)
    .action(showCapacity);
}

function parsePriority(text: string): number {
  if (!/^-?\d+$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

async function showCapacity(texts: string[], options: ShapeOptions & { priority?: number }): Promise<void> {
  const { callBerth, getFromBerth } = await import("./api-client.ts");
  const { CapacityReport, FitList } = await import("../../api/capacity-schemas.ts");
  const { questionFor } = await import("./question.ts");

  const question = await questionFor(texts, options);
  if (!question) {
    const { selector, tolerate, topology, timeLimit, priority } = options;
    if ([selector, tolerate, topology, timeLimit, priority].some((flag) => flag !== undefined))
      throw new Error("those flags describe a job: give a shape, --total or -f too");
    const query = new URLSearchParams({ namespace: await namespaceOr(options.namespace, options) });
    const report = await getFromBerth(options, `v1/capacity?${query}`, CapacityReport);
    return console.log(options.json ? formatJson(report) : formatUsage(report));
  }
  const body = { ...question, priority: options.priority, most: true };
  const reply = await callBerth(options, { method: "POST", path: "v1/capacity/query", body }, FitList);
  console.log(options.json ? formatJson(reply) : formatFits(reply.shapes, Date.now()));
}
