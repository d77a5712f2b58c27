import { posix } from "node:path";
import type { V1SubjectAccessReview } from "@kubernetes/client-node";
import { groupBy } from "../core/base/collections.ts";
import type { Installation } from "../installation/installation.ts";
import type { KubeClient } from "../kube/client/client.ts";
import { servedAt } from "./discovery.ts";
import { type Finding, failed, ok, warning } from "./finding.ts";
import { type Need, needsOf } from "./permissions.ts";
import type { Target } from "./target.ts";

const REVIEWS = "/apis/authorization.k8s.io/v1";
const MOST_NAMED = 5;
const EITHER = new Intl.ListFormat("en-GB", { type: "disjunction" });

/** Of the chart's service account; else of the kubeconfig's user, as `berth serve` would be with it. */
export async function checkRbac({ client, installation, setup }: Target): Promise<Finding[]> {
  async function allowed({ resource: path, purpose, dispensable, ...rest }: Need): Promise<boolean> {
    const [resource, subresource] = path.split("/");
    const spec = {
      ...(installation && accountOf(installation)),
      resourceAttributes: { ...rest, resource, subresource },
    };
    const kind = installation ? "subjectaccessreviews" : "selfsubjectaccessreviews";
    const { status } = await client.post<V1SubjectAccessReview>(`${REVIEWS}/${kind}`, { spec });
    return status?.allowed === true;
  }

  const needs = needsOf(setup);
  const verdicts = await Promise.all(needs.map(allowed));
  const missing = needs.filter((_, i) => !verdicts[i]);
  const who = installation
    ? `service account ${installation.namespace}/${installation.name}`
    : "the kubeconfig's user";
  const vital = missing.filter(({ dispensable }) => !dispensable);
  const losses = await lossesOf(client, missing);
  const warnings = losses.map((loss) => warning(`${who} may not ${loss}`));
  if (vital.length === 0)
    return [ok(`${who} has the ${needs.length - missing.length} permissions that Berth needs`), ...warnings];

  const named = vital.slice(0, MOST_NAMED).map(inWords);
  if (vital.length > MOST_NAMED) named.push(`and ${vital.length - MOST_NAMED} more`);
  const mend = installation
    ? `Run "helm upgrade" again, which restores the roles named ${installation.name} and their bindings.`
    : "Grant them to the user that runs Berth. docs/reference/permissions.md lists them all.";
  return [failed(`${who} may not ${named.join(", ")}`, mend), ...warnings];
}

/** Each completes "It may not". A right on a kind that is not installed is no loss. */
async function lossesOf(client: KubeClient, missing: readonly Need[]): Promise<string[]> {
  const alike = groupBy(
    missing,
    ({ resource, group, dispensable }) => `${resource}.${group} ${dispensable?.loss}`,
  );
  const losses = Array.from(alike.values(), async (needs) => {
    const served = await Promise.all(
      needs.map(({ dispensable }) => dispensable && isServed(client, dispensable.path)),
    );
    const verbs = new Set(needs.filter((_, i) => served[i]).map(({ verb }) => verb));
    const [{ resource, group, dispensable }] = needs;
    return verbs.size > 0
      ? `${EITHER.format(verbs)} ${resource}${group && `.${group}`}, so ${dispensable?.loss}`
      : [];
  });
  return (await Promise.all(losses)).flat();
}

async function isServed(client: KubeClient, path: string): Promise<boolean> {
  return (await servedAt(client, posix.dirname(path))).some(({ name }) => name === posix.basename(path));
}

function accountOf({ namespace, name }: Installation): { user: string; groups: string[] } {
  return {
    user: `system:serviceaccount:${namespace}:${name}`,
    groups: ["system:authenticated", "system:serviceaccounts", `system:serviceaccounts:${namespace}`],
  };
}

function inWords({ verb, group, resource, name, purpose }: Need): string {
  return `${verb} ${resource}${group && `.${group}`}${name ? ` "${name}"` : ""} (to ${purpose})`;
}
