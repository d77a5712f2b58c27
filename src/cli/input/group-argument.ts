import { printable } from "../format/terminal.ts";
import { type ClientOptions, DEFAULT_NAMESPACE, namespaceOr } from "./client-options.ts";

export const GROUP_HELP =
  "NAME or NAMESPACE/NAME, where NAME is a group's name, its workload's, or an id such as run:42";
export const GROUP_NAMESPACE_HELP = `the group's namespace ${DEFAULT_NAMESPACE}`;

/** A part made only of dots would be read as a step in the URL's path. */
const GROUP = /^(?:(?<namespace>[^/.]+)\/)?(?<name>(?!\.+$)[^/]+)$/;

export interface Target {
  readonly namespace: string;
  /** Of a group or a workload, or else a group's id. */
  readonly name: string;
}

/** One run among those of a name. */
export interface RunTarget extends Target {
  /** The UID of its workload, if that is known. */
  readonly workload?: string;
}

export function pathOf({ namespace, name }: Target): string {
  return `v1/groups/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
}

export function addressOf({ namespace, name }: Target): string {
  return printable(`${namespace}/${name}`);
}

/** The group that a command names. */
export async function locateGroup(argument: string, options: ClientOptions): Promise<Target> {
  const { name, namespace: stated = options.namespace } = GROUP.exec(argument)?.groups ?? {};
  if (!name) throw new Error(`"${printable(argument)}" is not a group: write ${GROUP_HELP}`);
  if (options.namespace && stated !== options.namespace) {
    throw new Error(printable(`"${argument}" and -n ${options.namespace} name different namespaces`));
  }
  return { namespace: await namespaceOr(stated, options), name };
}
