import { searchedText } from "../engine/ports/searched-text.ts";
import type { Search } from "../engine/ports/store.ts";
import type { GroupView } from "../engine/ports/view.ts";
import { inSlices } from "../runtime/time-slices.ts";
import { fromArchive, type Sources } from "./sources.ts";

/** A live group's pods and sentence are in memory, and its history and past pods are in the archive. */
export async function searchLive(
  sources: Sources,
  groups: readonly GroupView[],
  search: Search,
): Promise<GroupView[]> {
  const lacking = new Map<number, Set<string>>();
  await inSlices(groups, (group) => {
    const pods = sources.queue.members(group.id).map(({ name, node = "" }) => `${name} ${node}`);
    const text = [searchedText(group), group.wait?.reason, group.wait?.message, ...pods]
      .join(" ")
      .toLowerCase();
    const words = search.words.filter((word) => !text.includes(word.toLowerCase()));
    if (words.length > 0) lacking.set(group.id, new Set(words));
  });
  const mentions = await fromArchive(sources, (archive) => archive.mentions([...lacking.keys()], search));
  for (const { groupId, word } of mentions) lacking.get(groupId)?.delete(word);
  return groups.filter(({ id }) => !lacking.get(id)?.size);
}
