import { ensure } from "../base/collections.ts";
import { flattened, type Slice } from "./slices.ts";

/** A count that the domains of one label must reach between them, if a role's slices are to fit. */
export interface Tally {
  readonly roleKey: string;
  readonly key: string;
  readonly wanted: number;
  /** What a domain adds, if it has room for so many of the role's pods. */
  worth(domain: string, room: number): number;
}

/** One for the slices of each length that may go anywhere, and one for all that are tied to a domain. */
export function talliesOf(slices: readonly Slice[]): Tally[] {
  const tallies = new Map<string, Tally & { wanted: number; tied: Map<string, number> }>();
  for (const { key, domain, roles, soft } of flattened(slices)) {
    for (const { role, count } of soft ? [] : roles) {
      const tally = ensure(tallies, `${key} ${domain === undefined ? count : "tied"} ${role.key}`, () => {
        const tied = new Map<string, number>();
        const worth = (value: string, room: number): number =>
          domain === undefined ? Math.floor(room / count) : Math.min(room, tied.get(value) ?? 0);
        return { roleKey: role.key, key, wanted: 0, tied, worth };
      });
      tally.wanted += domain === undefined ? 1 : count;
      if (domain !== undefined) tally.tied.set(domain, (tally.tied.get(domain) ?? 0) + count);
    }
  }
  return [...tallies.values()];
}
