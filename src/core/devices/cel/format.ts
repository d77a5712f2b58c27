import { numberIn } from "./compare.ts";
import { doubleText } from "./conversions.ts";
import { spend, spendOnText } from "./cost.ts";
import { fail, type List, typeOf, type Value } from "./values.ts";

const RADIXES: Readonly<Record<string, number>> = { b: 2, o: 8, d: 10, x: 16, X: 16 };

/** `"%s-%d".format([…])`, for the clauses that write a scalar the same way in every locale. */
export function format(template: string, values: List): string {
  let next = 0;
  return template.replace(/%(?:\.\d+)?(.?)/gs, (_, verb: string) => {
    spend(3);
    if (verb === "%") return verb;
    const value = values[next++];
    if (value === undefined) fail("format has too few arguments");
    const text = written(verb, value) ?? fail(`Berth cannot format ${typeOf(value)} with %${verb}`);
    spendOnText(text.length);
    return text;
  });
}

function written(verb: string, value: Value): string | undefined {
  const scalar = numberIn(value) ?? value;
  if (verb === "s" && typeof scalar === "number") return doubleText(scalar);
  if (verb === "s") return scalar instanceof Object ? undefined : String(scalar);
  if (verb === "b" && typeof scalar === "boolean") return scalar ? "1" : "0";
  const digits = typeof scalar === "bigint" && RADIXES[verb] ? scalar.toString(RADIXES[verb]) : undefined;
  return verb === "X" ? digits?.toUpperCase() : digits;
}
