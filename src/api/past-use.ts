import { SECOND } from "../core/base/duration.ts";
import { type Amounts, scaleAmounts, sumAmounts } from "../core/model/amounts.ts";
import type { GroupRecord } from "../engine/ports/records.ts";
import type { Bookmark } from "../engine/ports/store.ts";
import type { TenantView } from "../engine/ports/view.ts";
import { LONGEST_PAGE } from "./accounting-schemas.ts";
import { inHours, type Stretch, stretchesOf, usedBetween } from "./hours.ts";
import { fromArchive, type Sources } from "./sources.ts";

export interface Window {
  readonly since: number | undefined;
  readonly until: number;
}

export interface TenantUse {
  readonly tenant: TenantView;
  /** Amounts times hours, with those of the tenants below it. */
  readonly hours: Amounts;
}

/** What each tenant used in a window, by the records of its groups. One that only those records know comes last. */
export async function pastUseOf(sources: Sources, window: Window): Promise<TenantUse[]> {
  const tenants = new Map(sources.tenants().map((view) => [view.name, view]));
  const present = new Set(tenants.keys());
  const owners = new Map(
    [...tenants.values()].flatMap(({ name, namespaces }) => namespaces.map((some) => [some, name])),
  );
  const sums = new Map<string, Amounts>();
  for await (const [{ namespace, tenant }, stretches] of useSince(sources, window.since)) {
    const used = usedBetween(stretches, window.since, window.until);
    if (Object.keys(used).length === 0) continue;
    const name =
      tenant ?? owners.get(namespace) ?? (present.has(namespace) ? `namespace/${namespace}` : namespace);
    if (!present.has(name))
      tenants.set(name, absent(name, [...(tenants.get(name)?.namespaces ?? []), namespace]));
    for (let some: string | undefined = name; some !== undefined; some = tenants.get(some)?.parent)
      sums.set(some, sumAmounts([sums.get(some) ?? {}, used]));
  }
  return Array.from(tenants.values(), (tenant) => ({ tenant, hours: inHours(sums.get(tenant.name) ?? {}) }));
}

/** Each group that had not ended by then, once, even if it ends while the archive is being read. */
async function* useSince(
  sources: Sources,
  since: number | undefined,
): AsyncGenerator<[GroupRecord, Stretch[]]> {
  const live = await sources.capacity.liveUse();
  for (const { group, unbilled } of live) {
    const running = unbilled.map(({ amounts, from, to }) => ({
      used: scaleAmounts(amounts, (to - from) / SECOND),
      from,
      to,
    }));
    yield [group, [...stretchesOf(group, Date.now()), ...running]];
  }
  const counted = new Set(live.map(({ group }) => group.id));
  let after: Bookmark | undefined;
  do {
    const page = await fromArchive(sources, (archive) =>
      archive.ended({ since, after, limit: LONGEST_PAGE }),
    );
    for (const group of page) if (!counted.has(group.id)) yield [group, stretchesOf(group, group.endedAt)];
    after = page[LONGEST_PAGE - 1];
  } while (after);
}

function absent(name: string, namespaces: readonly string[]): TenantView {
  const nothing = { guaranteed: {}, limit: {}, inUse: {}, share: 0, usage: 0 };
  const hours = { day: {}, week: {}, month: {}, quarter: {} };
  return { name, hours, namespaces: [...new Set(namespaces)], listed: false, weight: 1, ...nothing };
}
