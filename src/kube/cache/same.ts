import { isDeepStrictEqual } from "node:util";

/** As `isDeepStrictEqual`, and several times as fast for the plain data that objects are made of. */
export function isSame(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, i) => isSame(item, b[i]));
  if (!isPlain(a) || !isPlain(b)) return isDeepStrictEqual(a, b);
  let fields = 0;
  for (const key in a) {
    if (!isSame(a[key], b[key]) || (b[key] === undefined && !(key in b))) return false;
    fields++;
  }
  for (const _ in b) fields--;
  return fields === 0;
}

/** Gives the last result again for an argument that is the same. Arguments must never be changed afterwards. */
export function rememberingLast<In, Out>(work: (input: In) => Out): (input: In) => Out {
  let last: { readonly input: In; readonly output: Out } | undefined;
  return (input) => {
    if (!last || !isSame(last.input, input)) last = { input, output: work(input) };
    return last.output;
  };
}

function isPlain(value: object): value is Record<string, unknown> {
  return Object.getPrototypeOf(value) === Object.prototype;
}
