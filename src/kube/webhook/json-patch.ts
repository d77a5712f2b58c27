import { patchAt, valueAt } from "../kinds/paths.ts";

/** One step of a JSON patch. */
export interface Addition {
  readonly op: "add";
  readonly path: string;
  readonly value: unknown;
}

/** A JSON patch makes no missing parents, so this adds the first field of the path that the object lacks. */
export function addition(object: object, path: readonly string[], value: unknown): Addition {
  const missing = path.findIndex((_, i) => !valueAt(object, path.slice(0, i + 1)));
  const depth = missing < 0 ? path.length : missing + 1;
  const pointer = path.slice(0, depth).map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`);
  return { op: "add", path: pointer.join(""), value: patchAt(path.slice(depth), value) };
}
