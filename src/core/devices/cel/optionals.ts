import { numberIn } from "./compare.ts";
import { walked } from "./lists.ts";
import { fail, isList, type Library, type List, Mapping, Optional, typeOf, type Value } from "./values.ts";

export const OPTIONALS: Library = {
  "optional.of(dyn)": (value: Value) => new Optional(value),
  "optional.ofNonZeroValue(dyn)": (value: Value) => new Optional(isZero(value) ? undefined : value),
  "optional.none()": () => new Optional(),
  "optional.unwrap(list)": unwrap,
  "optional_type.hasValue()": ({ value }: Optional) => value !== undefined,
  "optional_type.value()": ({ value }: Optional) =>
    value === undefined ? fail("the optional has no value") : value,
  "list.unwrapOpt()": unwrap,
  "list.first()": (list: List) => new Optional(list[0]),
  "list.last()": (list: List) => new Optional(list.at(-1)),
};

export function optional(value: Value): Optional {
  return value instanceof Optional ? value : fail(`expected an optional, but found ${typeOf(value)}`);
}

function isZero(value: Value): boolean {
  if (value instanceof Mapping) return value.keys().length === 0;
  return isList(value) ? value.length === 0 : !(numberIn(value) ?? value);
}

function unwrap(list: List): List {
  return walked(list)
    .map((item) => optional(item).value)
    .filter((value) => value !== undefined);
}
