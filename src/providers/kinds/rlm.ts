import { licenceServer, linesOf, type Seats, type Status } from "./licence-server.ts";

const POOL_SECTION = /^\S+ license pool status on /;
const SECTION_END = /^-{4,}|^\S+ license usage status on /;
const PRODUCT = /^(\S+) v[\d.]+(?:,|$)/;
const COUNTED = /^count: (\d{1,9}), # res\w*: (\d{1,9}), inuse: (\d{1,9}),/;
const COMPLAINT = /Error connecting to .*/;

export const rlm = licenceServer({ program: "rlmutil", subcommand: "rlmstat", parse: parseRlmstat });

/** A product's pools, one for each version or expiry date, are added up. */
export function parseRlmstat(text: string): Status {
  const features = new Map<string, Seats | string>();
  for (const lines of poolSections(text)) {
    for (const [i, line] of lines.entries()) {
      const product = PRODUCT.exec(line)?.[1];
      if (product) features.set(product, add(features.get(product), count(lines[i + 1] ?? "")));
    }
  }
  return { features, complaint: COMPLAINT.exec(text)?.[0].trim() };
}

/** By heading, since a server that the licence path names twice is printed twice. */
function poolSections(text: string): Iterable<string[]> {
  const sections = new Map<string, string[]>();
  let section: string[] | undefined;
  for (const line of linesOf(text)) {
    if (POOL_SECTION.test(line)) {
      section = [];
      sections.set(line, section);
    } else if (SECTION_END.test(line)) section = undefined;
    else section?.push(line);
  }
  return sections.values();
}

/** Reserved seats are not ours to take. If `count` leaves them out already, this errs towards too few. */
function count(line: string): Seats | string {
  const [, total, reserved, inUse] = COUNTED.exec(line) ?? [];
  if (total) return { total: Number(total), inUse: Number(inUse) + Number(reserved) };
  return line.startsWith("UNCOUNTED") ? "it is uncounted" : "its figures cannot be read";
}

/** A pool without a count adds nothing to those that have one. */
function add(sum: Seats | string | undefined, pool: Seats | string): Seats | string {
  if (typeof sum !== "object") return pool;
  return typeof pool === "object" ? { total: sum.total + pool.total, inUse: sum.inUse + pool.inUse } : sum;
}
