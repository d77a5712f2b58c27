import { printable } from "../format/terminal.ts";
import { type ClientOptions, DEFAULT_NAMESPACE, namespaceOr } from "./client-options.ts";

export const GROUP_HELP = "NAME or NAMESPACE/NAME, where an id such as run:42 can stand for the name";
export const GROUP_NAMESPACE_HELP = `the group's namespace ${DEFAULT_NAMESPACE}`;

/** A part made only of dots would be read as a step in the URL's path. */
const GROUP = /^(?:(?<namespace>[^/.]+)\/)?(?<name>(?!\.+$)[^/]+)$/;

/** The group that a command names, and its path in the API. */
export async function locateGroup(argument: string, options: ClientOptions) {
  const { name, namespace: stated = options.namespace } = GROUP.exec(argument)?.groups ?? {};
  if (!name) throw new Error(`"${printable(argument)}" is not a group: write ${GROUP_HELP}`);
  if (options.namespace && stated !== options.namespace) {
    throw new Error(printable(`"${argument}" and -n ${options.namespace} name different namespaces`));
  }
  const namespace = await namespaceOr(stated, options);
  return { namespace, name, path: `v1/groups/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}` };
}
