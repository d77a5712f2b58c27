import type { Command } from "commander";
import { formatJson } from "../format/terminal.ts";
import { type ClientOptions, clientCommand } from "../input/client-options.ts";
import {
  addressOf,
  GROUP_HELP,
  GROUP_NAMESPACE_HELP,
  locateGroup,
  pathOf,
  type Target,
} from "../input/group-argument.ts";

export function cancelCommand(): Command {
  return clientCommand("cancel", GROUP_NAMESPACE_HELP)
    .description("end groups, and delete their workloads")
    .argument("<group...>", GROUP_HELP)
    .action(cancelAll);
}

/** One that cannot be cancelled does not spare the others. */
async function cancelAll(names: readonly string[], options: ClientOptions): Promise<void> {
  const faults: string[] = [];
  for (const target of await Promise.all(names.map((name) => locateGroup(name, options)))) {
    try {
      await cancel(target, options);
      console.log(
        options.json ? formatJson({ ...target, action: "cancel" }) : `${addressOf(target)} is cancelled.`,
      );
    } catch (error) {
      const { message } = error as Error;
      faults.push(names.length > 1 ? `${addressOf(target)}: ${message}` : message);
    }
  }
  if (faults.length > 0) throw new Error(faults.join("\nberth: "));
}

async function cancel(target: Target, options: ClientOptions): Promise<void> {
  const { callBerth, Refusal } = await import("./api-client.ts");
  const { NoContent } = await import("../../http/schemas.ts");
  try {
    await callBerth(options, { method: "POST", path: `${pathOf(target)}/cancel` }, NoContent);
  } catch (error) {
    const groupless = error instanceof Refusal && error.status === 404;
    if (!groupless || !(await deleteIdleJob(target, options))) throw error;
  }
}

/** A Job whose pods are each a group has no live one while it backs off. Its UID shows that it is the one Berth ran. */
async function deleteIdleJob(target: Target, options: ClientOptions): Promise<boolean> {
  const { Run } = await import("./followed-run.ts");
  const { UserCluster } = await import("../follow/user-cluster.ts");
  const { getFromBerth } = await import("./api-client.ts");
  const { QueueStatus } = await import("../../api/steering-schemas.ts");
  // Steering a shadow changes nothing in the cluster.
  if ((await getFromBerth(options, "v1/queue", QueueStatus)).shadow) return false;
  return UserCluster.during(options, async (cluster) => {
    const { group, job, outcome } =
      (await new Run(target, options, cluster).look().catch(() => undefined)) ?? {};
    if (!job || outcome) return false;
    if (!group)
      throw new Error(
        `Berth has no group for the Job ${addressOf(target)}. Delete it with "kubectl delete job -n ${target.namespace} ${job.metadata.name}".`,
      );
    await cluster.deleteJob(job);
    return true;
  });
}
