import type { Actions } from "../../src/api/permission-schemas.ts";
import { useReading } from "./reading.ts";
import { withQuery } from "./request.ts";

/**
 * Tells whether RBAC allows the viewer an action. It says no until the server has answered.
 * @param about without a namespace, the question is about all of them
 */
export function useAllowed<Resource extends keyof Actions>(
  resource: Resource,
  about: { readonly namespace?: string; readonly name?: string } = {},
): (verb: Actions[Resource][number]) => boolean {
  const { data } = useReading<{ verbs: string[] }>(withQuery(`permissions/${resource}`, about));
  return (verb) => data?.verbs.includes(verb) ?? false;
}
