import type { GroupRecord } from "./records.ts";

/** What a search reads of a group's own record, whether the group is live or over. */
export function searchedText(group: GroupRecord): string {
  const { id, namespace, name, state, outcome, tenant, submitter, workloads, nodes = [] } = group;
  const names = [`run:${id}`, `${namespace}/${name}`, ...Object.keys(workloads), ...nodes];
  return [...names, state, outcome, tenant, submitter].filter(Boolean).join(" ");
}
