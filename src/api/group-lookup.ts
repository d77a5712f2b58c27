import type { IncomingHttpHeaders } from "node:http";
import type { GroupRecord } from "../engine/ports/records.ts";
import type { GroupAction } from "../engine/ports/steering.ts";
import type { GroupView } from "../engine/ports/view.ts";
import type { Sources } from "./sources.ts";
import { fromArchive, requireReady } from "./sources.ts";

/** No name has a colon, so a path can take either. */
const ID = /^run:(\d{1,15})$/;

export function publicId(id: number): string {
  return `run:${id}`;
}

/**
 * The group that a path names, by its id or else as the newest run of that name. A live one goes before
 * those that are over. Access is granted by name, so it is checked against the name of what is found.
 */
export async function findGroup(
  sources: Sources,
  headers: IncomingHttpHeaders,
  verb: "get" | GroupAction,
  { namespace, name: key }: { readonly namespace: string; readonly name: string },
): Promise<{ group: (GroupRecord & Partial<GroupView>) | undefined; line: GroupView[]; by: string }> {
  const { access, queue } = sources;
  const check = (name: string) => access.check(headers, { verb, resource: "groups", namespace, name });
  const id = ID.exec(key)?.[1];
  const early = id === undefined ? await check(key) : undefined;
  requireReady(queue);
  const line = queue.groups();
  const wanted = id === undefined ? { name: key } : { id: Number(id) };
  const live = line.filter(
    (group) => group.namespace === namespace && (group.name === key || group.id === wanted.id),
  );
  const group =
    live.sort((a, b) => b.id - a.id)[0] ??
    (verb === "get"
      ? await fromArchive(sources, (archive) => archive.ended({ namespace, ...wanted, limit: 1 }))
      : [])[0];
  return { group, line, by: early ?? (await check(group?.name ?? key)) };
}
