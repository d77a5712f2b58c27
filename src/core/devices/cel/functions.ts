import { groupBy } from "../../base/collections.ts";
import { CONVERSIONS } from "./conversions.ts";
import { spendOnText } from "./cost.ts";
import { LISTS } from "./lists.ts";
import { OPERATORS } from "./operators.ts";
import { OPTIONALS } from "./optionals.ts";
import { QUANTITIES } from "./quantity.ts";
import { REGEXES } from "./regex.ts";
import { VERSIONS } from "./semver.ts";
import { STRINGS } from "./strings.ts";
import { fail, type Library, type List, type Ordered, typeOf, type Value } from "./values.ts";

/** `sets.contains(a, b)` is a function with a dot in its name, and no method. */
export const NAMESPACES = ["cel", "lists", "optional", "sets", "strings"];

const ORDERINGS = ["quantity", "semver"].map(
  (type): Library => ({
    [`${type}.compareTo(${type})`]: (a: Ordered, b: Ordered) => BigInt(a.compareTo(b)),
    [`${type}.isLessThan(${type})`]: (a: Ordered, b: Ordered) => a.compareTo(b) < 0,
    [`${type}.isGreaterThan(${type})`]: (a: Ordered, b: Ordered) => a.compareTo(b) > 0,
  }),
);

const LIBRARIES = [
  OPERATORS,
  CONVERSIONS,
  STRINGS,
  LISTS,
  OPTIONALS,
  REGEXES,
  QUANTITIES,
  VERSIONS,
  ...ORDERINGS,
];

interface Overload {
  /** A method's begins with a dot. */
  readonly name: string;
  /** A method's receiver comes first. */
  readonly types: readonly string[];
  readonly apply: (...args: List) => Value;
}

const OVERLOADS = groupBy(
  LIBRARIES.flatMap((library) => Object.entries(library)).map(([signature, apply]): Overload => {
    const [head = "", ...types] = signature.split(/[(), ]+/).slice(0, -1);
    const [receiver = "", method] = head.split(".");
    const isMethod = method !== undefined && !NAMESPACES.includes(receiver);
    return {
      name: isMethod ? `.${method}` : head,
      types: isMethod ? [receiver, ...types] : types,
      apply: apply as Overload["apply"],
    };
  }),
  ({ name, types }) => `${name}/${types.length}`,
);

/** The function or operator that takes so many arguments, which picks an overload by their types. */
export function functionNamed(name: string, count: number): ((args: List) => Value) | undefined {
  const overloads = OVERLOADS.get(`${name}/${count}`);
  if (!overloads) return undefined;
  return (args) => {
    const given = args.map(typeOf);
    const overload = overloads.find(({ types }) => types.every((it, i) => it === given[i] || it === "dyn"));
    if (!overload)
      fail(`no such overload: ${name.startsWith(".") ? given.shift() : ""}${name}(${given.join(", ")})`);
    for (const arg of args) if (typeof arg === "string") spendOnText(arg.length);
    return overload.apply(...args);
  };
}
