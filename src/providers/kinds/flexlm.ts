import { licenceServer, linesOf, type Seats, type Status } from "./licence-server.ts";

const HEADING = /^Users of (\S+): ?(.*)$/;
const COUNTED = /^\(Total of (\d{1,9}) licenses? issued; ?Total of (\d{1,9}) licenses? in use\)/;
const COMPLAINT = /Error getting status: .*|Cannot connect to license server.*|.*vendor daemon is down.*/;

export const flexlm = licenceServer({ program: "lmutil", subcommand: "lmstat", parse: parseLmstat });

/** Only the totals are read. They include reservations, which the lines of checkouts do not. */
export function parseLmstat(text: string): Status {
  const listings = new Map<string, [string, ...string[]]>();
  for (const line of linesOf(text)) {
    const [, feature, rest] = HEADING.exec(line) ?? [];
    if (!feature || rest === undefined) continue;
    const earlier = listings.get(feature);
    if (earlier) earlier.push(rest);
    else listings.set(feature, [rest]);
  }
  return {
    features: new Map(Array.from(listings, ([feature, listed]) => [feature, count(listed)])),
    complaint: COMPLAINT.exec(text)?.[0].trim(),
  };
}

/** A server can list a feature twice, so to add listings up would invent seats. */
function count(listings: readonly [string, ...string[]]): Seats | string {
  const [first, ...others] = listings.flatMap((listing) => {
    const [, total, inUse] = COUNTED.exec(listing) ?? [];
    return total ? [{ total: Number(total), inUse: Number(inUse) }] : [];
  });
  if (!first) return listings[0].replace(/^\((.*)\)$/, "$1") || "its line is cut short";
  const agree = others.every(({ total, inUse }) => total === first.total && inUse === first.inUse);
  return agree ? first : "it is listed twice with different figures; give each server a feature of its own";
}
