import { text } from "node:stream/consumers";
import { z } from "zod";
import { SECOND } from "../core/base/duration.ts";
import { type Installation, isReady } from "../installation/installation.ts";
import type { KubePod } from "../kube/objects/wire.ts";
import { type Finding, failed } from "./finding.ts";

const LOG_LINES = 50;
const PINO_WARN = 40;
const Warning = z.object({ level: z.number().min(PINO_WARN), msg: z.string() });

/** What is wrong with a component of the chart, if any of its pods is not ready. */
export async function failureOf(installation: Installation, component: string): Promise<Finding | undefined> {
  const { namespace } = installation;
  const pods = await installation.pods(component);
  if (pods.length === 0) {
    const mend = `See why with "kubectl get events -n ${namespace}", or run "helm upgrade" again.`;
    return failed(`there is no ${component} pod`, mend);
  }
  const pod = pods.find((some) => !isReady(some));
  return pod && diagnose(installation, pod);
}

async function diagnose(installation: Installation, pod: KubePod): Promise<Finding> {
  const { metadata, spec, status } = pod;
  const name = `pod ${metadata.name}`;
  const target = `-n ${installation.namespace} ${metadata.name}`;

  if (!spec.nodeName) {
    const why = status?.conditions?.find(({ type }) => type === "PodScheduled")?.message;
    return failed(
      `${name} has no node${why ? `: ${why}` : ""}`,
      why?.includes("PersistentVolumeClaim")
        ? "Give the cluster a default StorageClass, or use your own Postgres with database.urlSecret."
        : "Make room for it, or set the chart's nodeSelector and tolerations.",
    );
  }

  const { state, lastState } = status?.containerStatuses?.[0] ?? {};
  const { reason = "", message } = state?.waiting ?? {};
  if (/Image/.test(reason)) {
    return failed(
      `${name} cannot get the image ${spec.containers[0]!.image}`,
      "Put it where the nodes can pull it, and set the chart's image and pullSecrets values to match.",
    );
  }
  if (!state?.running && !state?.terminated && !lastState?.terminated) {
    const why = message ?? reason;
    return failed(`${name} has not started${why && `: ${why}`}`, `See "kubectl describe pod ${target}".`);
  }
  if ((state?.terminated ?? lastState?.terminated)?.reason === "OOMKilled")
    return failed(`${name} ran out of memory`, "Raise its resources in the chart's values.");

  const warning = await lastWarning(installation, pod);
  return failed(`${name} is not ready${warning ? `: ${warning}` : ""}`, `See "kubectl logs ${target}".`);
}

/** The latest warning in the log, or the message that Berth ended with. */
export async function lastWarning(
  { client }: Installation,
  { metadata }: KubePod,
): Promise<string | undefined> {
  const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}/log?tailLines=${LOG_LINES}`;
  // The finding stands without the log, so a failure to read it is ignored.
  const log = await client.stream(path, 10 * SECOND, client.closed).then(text, () => "");
  return log.split("\n").map(warningIn).findLast(Boolean);
}

function warningIn(line: string): string | undefined {
  try {
    return Warning.safeParse(JSON.parse(line)).data?.msg;
  } catch {
    return /^berth: (.+)/.exec(line)?.[1];
  }
}
