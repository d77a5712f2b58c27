import { type Amounts, sumAmounts } from "../../core/model/amounts.ts";
import { BACKEND } from "../../engine/pools/pool.ts";
import type { PoolMarks } from "../../engine/ports/cluster.ts";
import { readBackendChoice, readSelectedBackend } from "./backend-choice.ts";
import { FLUENCE } from "./coordination.ts";
import type { ReadMark } from "./mark-values.ts";
import { ATTRIBUTE_NAME, DEVICE, MOST_UNITS, NAMESAKE_TYPE, POOL_NAME } from "./pool-names.ts";

export const FLUENCE_REQUEST_PREFIX = "fluxion.flux-framework.org/";
export const REQUEST_PREFIXES = ["berth.dev/", FLUENCE_REQUEST_PREFIX];
export const GROUP_RESOURCES = "berth.dev/group-resources";
/** Berth's own comes last, and so prevails. */
const REQUIRE_PREFIXES = [`${FLUENCE}require-`, "berth.dev/require-"];
const COUNT_RULE = `from 1 to ${MOST_UNITS.toLocaleString("en")}`;

/** The type of pool that a resource's name asks for, if any. */
export function poolTypeOf(resource: string): string | undefined {
  const prefix = REQUEST_PREFIXES.find((prefix) => resource.startsWith(prefix));
  return prefix && resource.slice(prefix.length);
}

/** Parts what a pod asks of its node from what it asks of pools, by type. */
export function splitRequests(requests: Amounts): { ofNode: Amounts; ofPools: Amounts } {
  const entries = Object.entries(requests);
  const pooled = entries.filter(([name]) => poolTypeOf(name));
  if (pooled.length === 0) return { ofNode: requests, ofPools: {} };
  return {
    ofNode: Object.fromEntries(entries.filter((entry) => !pooled.includes(entry))),
    ofPools: sumAmounts(
      pooled.filter(([, units]) => units > 0).map(([name, units]) => ({ [poolTypeOf(name)!]: units })),
    ),
  };
}

/** @param marked the names of the marks of the pod and of its owners */
export function readPoolMarks(
  each: Amounts,
  marked: readonly string[],
  read: ReadMark,
): PoolMarks | undefined {
  const once = read(GROUP_RESOURCES, `a list such as matlab=2,ansys=1, with counts ${COUNT_RULE}`, units);
  const names = marked.filter((name) => name.includes("require-")).sort();
  const choose = readBackendChoice(read);
  if (!once && !choose && names.length === 0 && Object.keys(each).length === 0) return undefined;
  const required = REQUIRE_PREFIXES.flatMap((prefix) =>
    names
      .filter((name) => name.startsWith(prefix))
      .flatMap((name) => {
        const attribute = name === `${FLUENCE}require-backend` ? deviceKey(each) : name.slice(prefix.length);
        const value = read(name, "the value of a pool's attribute", (text) =>
          text && ATTRIBUTE_NAME.test(attribute) ? text : undefined,
        );
        return value === undefined ? [] : [[attribute, value] as const];
      }),
  );
  if (!once && !choose && required.length === 0 && Object.keys(each).length === 0) return undefined;
  const selected = readSelectedBackend(read);
  const require = { ...(selected && { [deviceKey(each)]: selected }), ...Object.fromEntries(required) };
  return { each, once: once ?? {}, require, ...(choose && { choose }) };
}

/** To Fluence a backend is a whole device, of whose pools only one can bear its name. */
function deviceKey(requests: Amounts): string {
  return Object.keys(requests).every((type) => type === NAMESAKE_TYPE) ? BACKEND : DEVICE;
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
