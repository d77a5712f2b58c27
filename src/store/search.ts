import { sql } from "kysely";
import type { Archive, Bookmark, EndedFilter, EndedGroup, Search } from "../engine/ports/store.ts";
import { runsOf } from "../runtime/time-slices.ts";
import { endedGroups } from "./groups.ts";
import type { Db } from "./schema.ts";

// A word may be any part of a name, which only an extension could index, and Berth needs none. So a search reads
// the groups from the latest back, until it has enough.

/** The embedded database does one thing at a time, and a commit waits for as long as one statement takes. */
const GROUPS_PER_STATEMENT = 4000;

export function searchFor(db: Db): Pick<Archive, "ended" | "mentions"> {
  let last: Promise<unknown> = Promise.resolve();
  /** All searches together have one statement under way, so that many delay a commit no more than one does. */
  function inTurn<T>({ signal }: Search, read: () => Promise<T>): Promise<T> {
    const turn = last.then(() => signal?.throwIfAborted()).then(read);
    last = turn.catch(() => {});
    return turn;
  }

  return {
    async ended(filter) {
      const { search } = filter;
      if (!search) return endedGroups(db, filter);
      const found: EndedGroup[] = [];
      let { after } = filter;
      do {
        const rest = { ...filter, after, limit: filter.limit - found.length };
        const { groups, end } = await inTurn(search, () => readStretch(db, rest, search));
        found.push(...groups);
        after = end;
      } while (after && found.length < filter.limit);
      return found;
    },
    async mentions(groupIds, search) {
      const found = [];
      for (const ids of runsOf(groupIds, GROUPS_PER_STATEMENT))
        found.push(await inTurn(search, () => mentionsIn(db, ids, search)));
      return found.flat();
    },
  };
}

/** Searches the next few thousand groups. `end` is the last of them, unless no more follow. */
async function readStretch(
  db: Db,
  filter: EndedFilter,
  { words }: Search,
): Promise<{ groups: EndedGroup[]; end: Bookmark | undefined }> {
  const { namespace, since, until, after } = filter;
  let rest = db.selectFrom("berth.search").select("group_id");
  if (since !== undefined) rest = rest.where("ended_at", ">=", new Date(since));
  if (until !== undefined) rest = rest.where("ended_at", "<", new Date(until));
  if (after)
    rest = rest.where(sql<boolean>`(ended_at, group_id) < (${new Date(after.endedAt)}, ${after.id})`);
  const end = await rest
    .select("ended_at")
    .orderBy("ended_at", "desc")
    .orderBy("group_id", "desc")
    .offset(GROUPS_PER_STATEMENT - 1)
    .limit(1)
    .executeTakeFirst();

  let matches = rest.where((where) => where.and({ namespace }));
  if (end) matches = matches.where(sql<boolean>`(ended_at, group_id) >= (${end.ended_at}, ${end.group_id})`);
  // Unlike a pattern, `strpos` gives no character a meaning.
  for (const word of words) matches = matches.where(sql<boolean>`strpos(words, lower(${word})) > 0`);
  const ids = (await matches.execute()).map(({ group_id }) => group_id);
  return {
    groups: ids.length > 0 ? await endedGroups(db, filter, ids) : [],
    end: end && { endedAt: end.ended_at.getTime(), id: end.group_id },
  };
}

async function mentionsIn(db: Db, ids: readonly number[], { words }: Search) {
  const { rows } = await sql<{ groupId: number; word: string }>`
    select distinct group_id as "groupId", word
    from (
      select group_id, event || ' ' || message as text from berth.history where group_id = any(${ids})
      union all
      select group_id, names from berth.past_pods where group_id = any(${ids})
    ) as lines, unnest(${words}::text[]) as word
    where strpos(lower(text), lower(word)) > 0`.execute(db);
  return rows;
}
