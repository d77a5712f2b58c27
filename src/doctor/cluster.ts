import type { VersionInfo } from "@kubernetes/client-node";
import { NOTHING_KNOWN } from "../kube/cache/catalog.ts";
import { extendedNames } from "../kube/devices/classes.ts";
import { translateNode } from "../kube/nodes/node.ts";
import type { KubeNode } from "../kube/objects/wire.ts";
import { readStock } from "./devices.ts";
import { type Finding, failed, ok, warning } from "./finding.ts";
import type { Target } from "./target.ts";

/** The first with a webhook's match conditions. */
const OLDEST_MINOR_FOR_WEBHOOK = 30;

export async function checkCluster({ client, setup }: Target): Promise<Finding | Finding[]> {
  const { gitVersion, minor } = await client.get<VersionInfo>("/version");
  if (setup.webhook && Number.parseInt(minor, 10) < OLDEST_MINOR_FOR_WEBHOOK) {
    return failed(
      `the webhook needs Kubernetes 1.${OLDEST_MINOR_FOR_WEBHOOK} or later, and this is ${gitVersion}`,
      "Upgrade the cluster, or turn the webhook off.",
    );
  }

  const labelSelector = Object.entries(setup.nodeSelector)
    .map(([label, value]) => `${label}=${value}`)
    .join();
  const query = new URLSearchParams({ labelSelector, resourceVersion: "0" });
  const { items: nodes } = await client.get<{ items: KubeNode[] }>(`/api/v1/nodes?${query}`);
  const open = nodes.filter(({ spec }) => !spec?.unschedulable).length;
  const which = labelSelector ? `nodes with ${labelSelector}` : "nodes";
  if (open > 0) {
    const summary = ok(`Kubernetes ${gitVersion}, and ${open} of ${nodes.length} ${which} take pods`);
    // The check of devices says why they cannot be read.
    const { lookup = NOTHING_KNOWN } = (await readStock(client).catch(() => undefined)) ?? {};
    const specs = nodes.map((node) => translateNode(node, lookup));
    return [summary, ...setup.warnings(specs, extendedNames(lookup)).map(warning)];
  }
  return nodes.length > 0
    ? failed(`all ${nodes.length} ${which} are cordoned`, 'Open one with "kubectl uncordon".')
    : failed(`there are no ${which}`, labelSelector ? "Label some, or change nodeSelector." : "Add one.");
}
