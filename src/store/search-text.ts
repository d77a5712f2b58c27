import { sql } from "kysely";
import { ensure } from "../core/base/collections.ts";
import type { Changes } from "../engine/ports/records.ts";
import { searchedText } from "../engine/ports/searched-text.ts";
import { inSlices } from "../runtime/time-slices.ts";
import { batch, type Write } from "./batch.ts";

/** Keeps the names of live groups' past pods, and gathers all that is known of an ended group into one row. */
export async function saveSearchText({ groups, history, pastPods }: Changes): Promise<Write[]> {
  const texts = new Map<number, Set<string>>();
  const textOf = (groupId: number) => ensure(texts, groupId, () => new Set<string>());
  const take = (groupId: number): string => {
    const text = [...textOf(groupId)].join(" ");
    texts.delete(groupId);
    return text;
  };
  await inSlices(pastPods, ({ groupId, name, node = name }) => void textOf(groupId).add(name).add(node));

  const writes: Write[] = [];
  const ended = groups.filter(({ endedAt }) => endedAt !== undefined);
  if (ended.length > 0) {
    // One part of a statement does not see the lines that another part adds.
    const endedIds = new Set(ended.map(({ id }) => id));
    for (const { groupId, event, message } of history)
      if (endedIds.has(groupId)) textOf(groupId).add(`${event} ${message}`);
    const rows = await batch("berth.search", ended, (group) => ({
      group_id: group.id,
      ended_at: new Date(group.endedAt!),
      namespace: group.namespace,
      words: `${searchedText(group)} ${take(group.id)}`,
    }));
    writes.push(
      (leading) => sql`
        insert into berth.search
        select group_id, ended_at, namespace, lower(concat_ws(' ', words,
          (select string_agg(event || ' ' || message, ' ') from berth.history where group_id = ended.group_id),
          (select string_agg(names, ' ') from berth.past_pods where group_id = ended.group_id)))
        from ${rows} as ended where ${leading}
        on conflict do nothing`,
      (leading) => sql`delete from berth.past_pods where group_id = any(${[...endedIds]}) and ${leading}`,
    );
  }
  if (texts.size > 0) {
    const rows = await batch("berth.past_pods", [...texts.keys()], (id) => ({
      group_id: id,
      names: take(id),
    }));
    writes.push((leading) => sql`insert into berth.past_pods select * from ${rows} where ${leading}`);
  }
  return writes;
}
