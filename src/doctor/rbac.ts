import type { V1SubjectAccessReview } from "@kubernetes/client-node";
import type { Installation } from "../installation/installation.ts";
import { type Finding, failed, ok } from "./finding.ts";
import { type Need, needsOf } from "./permissions.ts";
import type { Target } from "./target.ts";

const REVIEWS = "/apis/authorization.k8s.io/v1";
const MOST_NAMED = 5;

/** Of the chart's service account; else of the kubeconfig's user, as `berth serve` would be with it. */
export async function checkRbac({ client, installation, setup }: Target): Promise<Finding> {
  async function allowed({ resource: path, purpose: _, ...rest }: Need): Promise<boolean> {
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
  if (missing.length === 0) return ok(`${who} has the ${needs.length} permissions that Berth needs`);

  const named = missing.slice(0, MOST_NAMED).map(inWords);
  if (missing.length > MOST_NAMED) named.push(`and ${missing.length - MOST_NAMED} more`);
  return failed(
    `${who} may not ${named.join(", ")}`,
    installation
      ? `Run "helm upgrade" again, which restores the roles named ${installation.name} and their bindings.`
      : "Grant them to the user that runs Berth. docs/operating.md has the whole list.",
  );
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
