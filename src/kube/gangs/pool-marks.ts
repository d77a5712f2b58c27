import type { Amounts } from "../../core/amounts.ts";
import type { Labels } from "../../core/labels.ts";
import type { PoolMarks } from "../../engine/cluster.ts";
import { ATTRIBUTE_NAME, MOST_UNITS, POOL_NAME } from "./pool-names.ts";

const REQUEST_PREFIX = "berth.dev/";
const REQUIRE_PREFIX = "berth.dev/require-";
const COUNT_RULE = `from 1 to ${MOST_UNITS.toLocaleString("en")}`;

/** Parses a mark, if it is there. A value that does not parse is reported with the rule, and gives nothing. */
export type ReadMark = <T>(
  name: string,
  rule: string,
  parse: (text: string) => T | undefined,
) => T | undefined;

/** Parts what a pod asks of its node from what it asks of pools, by type. */
export function splitRequests(requests: Amounts): { ofNode: Amounts; ofPools: Amounts } {
  const entries = Object.entries(requests);
  const pooled = entries.filter(([name]) => name.startsWith(REQUEST_PREFIX));
  if (pooled.length === 0) return { ofNode: requests, ofPools: {} };
  return {
    ofNode: Object.fromEntries(entries.filter((entry) => !pooled.includes(entry))),
    ofPools: Object.fromEntries(
      pooled
        .filter(([, units]) => units > 0)
        .map(([name, units]) => [name.slice(REQUEST_PREFIX.length), units]),
    ),
  };
}

/** @param layers the marks of the pod and of its owners */
export function readPoolMarks(
  each: Amounts,
  layers: readonly Labels[],
  read: ReadMark,
): PoolMarks | undefined {
  const once = read(
    "berth.dev/group-resources",
    `a list such as matlab=2,ansys=1, with counts ${COUNT_RULE}`,
    units,
  );
  const names = layers.flatMap((marks) =>
    Object.keys(marks).filter((name) => name.startsWith(REQUIRE_PREFIX)),
  );
  const required = [...new Set(names)].sort().flatMap((name) => {
    const attribute = name.slice(REQUIRE_PREFIX.length);
    const value = read(name, "the value of a pool's attribute", (text) =>
      text && ATTRIBUTE_NAME.test(attribute) ? text : undefined,
    );
    return value === undefined ? [] : [[attribute, value] as const];
  });
  if (!once && required.length === 0 && Object.keys(each).length === 0) return undefined;
  return { each, once: once ?? {}, require: Object.fromEntries(required) };
}

function units(list: string): Amounts | undefined {
  const found = new Map<string, number>();
  for (const entry of list.split(",")) {
    const [, type = "", digits] = /^\s*([^\s=]+)\s*=\s*(\d+)\s*$/.exec(entry) ?? [];
    const count = Number(digits);
    if (!POOL_NAME.test(type) || found.has(type) || count < 1 || count > MOST_UNITS) return undefined;
    found.set(type, count);
  }
  return Object.fromEntries(found);
}
