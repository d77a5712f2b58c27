import type { Command } from "commander";
import { formatJob, formatJobs } from "../format/hub-text.ts";
import { formatJson } from "../format/terminal.ts";
import { askHub, type HubClientOptions, hubClientCommand } from "../input/hub-options.ts";

const FILTERS = ["namespace", "cluster", "state", "limit"] as const;

interface Options extends HubClientOptions, Partial<Record<(typeof FILTERS)[number], string>> {
  readonly cancel?: true;
}

export function jobsCommand(): Command {
  return hubClientCommand("jobs")
    .description("list a hub's jobs, show why one went where it did, or cancel it")
    .argument("[id]", "the id of one job, to show with its decisions")
    .option("--cancel", "cancel that job")
    .option("-n, --namespace <name>", "list only the jobs in this namespace")
    .option("--cluster <name>", "list only the jobs on this cluster")
    .option("--state <state>", "list only the jobs in this state, such as waiting")
    .option("--limit <count>", "the most jobs to list, newest first (default: 100)")
    .action((id: string | undefined, options: Options) =>
      id === undefined ? list(options) : one(id, options),
    );
}

async function list(options: Options): Promise<void> {
  if (options.cancel) throw new Error("--cancel needs the id of a job");
  const { JobList } = await import("../../hub/schemas.ts");
  const query = new URLSearchParams();
  for (const name of FILTERS) if (options[name] !== undefined) query.set(name, options[name]);
  const reply = await askHub(options, (hub) => hub.call("GET", `jobs?${query}`, JobList));
  console.log(options.json ? formatJson(reply) : formatJobs(reply.jobs, Date.now()));
}

async function one(id: string, options: Options): Promise<void> {
  const { Job, JobDetail } = await import("../../hub/schemas.ts");
  const path = `jobs/${encodeURIComponent(id)}`;
  if (options.cancel) {
    const job = await askHub(options, (hub) => hub.call("DELETE", path, Job));
    return console.log(options.json ? formatJson(job) : formatJobs([job], Date.now()));
  }
  const job = await askHub(options, (hub) => hub.call("GET", path, JobDetail));
  console.log(options.json ? formatJson(job) : formatJob(job));
}
