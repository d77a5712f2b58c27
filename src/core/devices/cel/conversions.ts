import { fail, int, type Library, shown, Type, typeOf, Uint, type Value } from "./values.ts";

const TRUE = ["1", "t", "true", "TRUE", "True"];
const FALSE = ["0", "f", "false", "FALSE", "False"];
const DOUBLE = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

const same = (value: Value): Value => value;

export const CONVERSIONS: Library = {
  "dyn(dyn)": same,
  "type(dyn)": (value: Value) => new Type(typeOf(value)),
  "bool(bool)": same,
  "bool(string)": (text: string) => TRUE.includes(text) || (!FALSE.includes(text) && refuse(text, "bool")),
  "int(int)": same,
  "int(uint)": ({ value }: Uint) => int(value),
  "int(double)": (value: number) => int(truncated(value)),
  "int(string)": (text: string) => (/^[+-]?0*\d{1,19}$/.test(text) ? int(BigInt(text)) : refuse(text, "int")),
  "uint(uint)": same,
  "uint(int)": (value: bigint) => new Uint(value),
  "uint(double)": (value: number) => new Uint(value < 0 ? -1n : truncated(value)),
  "uint(string)": (text: string) =>
    /^0*\d{1,20}$/.test(text) ? new Uint(BigInt(text)) : refuse(text, "uint"),
  "double(double)": same,
  "double(int)": Number,
  "double(uint)": ({ value }: Uint) => Number(value),
  "double(string)": parseDouble,
  "string(string)": same,
  "string(bool)": String,
  "string(int)": String,
  "string(uint)": ({ value }: Uint) => String(value),
  "string(double)": doubleText,
};

function refuse(text: string, type: string): never {
  return fail(`cannot convert '${shown(text)}' to ${type}`);
}

function truncated(value: number): bigint {
  return Number.isFinite(value) ? BigInt(Math.trunc(value)) : fail("integer overflow");
}

function parseDouble(text: string): number {
  if (/^nan$/i.test(text)) return Number.NaN;
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return DOUBLE.test(text) && Number.isFinite(Number(text)) ? Number(text) : refuse(text, "double");
}

/** As Go's `%g` writes it. */
export function doubleText(value: number): string {
  if (Math.abs(value) === Infinity) return value > 0 ? "+Inf" : "-Inf";
  const scientific = value.toExponential();
  const exponent = Number(scientific.split("e")[1]);
  return exponent < -4 || exponent > 5 ? scientific.replace(/(e[+-])(\d)$/, "$10$2") : String(value);
}
