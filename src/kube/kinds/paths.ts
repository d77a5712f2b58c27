import type { Template } from "./kind.ts";

/** What an object has at a path of keys, if anything. */
export function valueAt(object: unknown, path: readonly string[]): unknown {
  let value = object;
  for (const key of path)
    value =
      typeof value === "object" && value !== null && Object.hasOwn(value, key)
        ? Reflect.get(value, key)
        : undefined;
  return value;
}

/** A merge patch that sets one field. */
export function patchAt(path: readonly string[], value: unknown): object {
  return path.reduceRight((inner, key) => ({ [key]: inner }), value) as object;
}

/** Whether there is a pod template at all, in an object whose schema does not say so. */
export function asTemplate(value: unknown): Template | undefined {
  return Array.isArray(valueAt(value, ["spec", "containers"])) ? (value as Template) : undefined;
}
