import { spend, spendOnText } from "./cost.ts";

/** An `int` is a bigint, and a `double` a number. */
export type Value = null | boolean | bigint | number | string | List | Boxed;
export type List = readonly Value[];

/** A value of a type that JavaScript lacks. */
export abstract class Boxed {
  abstract readonly type: string;
}

/** A type, such as a quantity, that has a `compareTo` method and no `<`. */
export abstract class Ordered extends Boxed {
  abstract compareTo(other: this): number;
}

export class Uint extends Boxed {
  readonly type = "uint";
  readonly value: bigint;

  constructor(value: bigint) {
    super();
    this.value = BigInt.asUintN(64, value) === value ? value : fail("unsigned integer overflow");
  }
}

export class Optional extends Boxed {
  readonly type = "optional_type";
  readonly value: Value | undefined;

  constructor(value?: Value) {
    super();
    this.value = value;
  }
}

export class Type extends Boxed {
  readonly type = "type";
  readonly name: string;

  constructor(name: string) {
    super();
    this.name = name;
  }
}

export abstract class Mapping extends Boxed {
  readonly type = "map";
  abstract get(key: Value): Value | undefined;
  abstract keys(): List;

  has(key: Value): boolean {
    return this.get(key) !== undefined;
  }
}

/** A map that an expression makes. */
export class Entries extends Mapping {
  readonly #keys: Value[] = [];
  readonly #values = new Map<Value, Value>();

  get(key: Value): Value | undefined {
    return this.#values.get(hashable(key));
  }

  keys(): List {
    return this.#keys;
  }

  set(key: Value, value: Value): this {
    spend(3);
    if (!this.has(key)) this.#keys.push(key);
    this.#values.set(hashable(key), value);
    return this;
  }
}

/** Equal numbers are one key, whatever their types. */
function hashable(key: Value): Value {
  if (typeof key === "string") spendOnText(key.length);
  if (typeof key === "number" && Number.isInteger(key)) return BigInt(key);
  return key instanceof Uint ? key.value : key;
}

/** In CEL an error is a value, which `||` and `&&` may absorb. It is no `Error`, since a stack trace is slow to make. */
export class CelError {
  readonly message: string;

  constructor(message: string) {
    this.message = message;
  }
}

const STEPS_PER_ERROR = 30;
const LONGEST_SHOWN = 64;

export function fail(message: string): never {
  spend(STEPS_PER_ERROR);
  throw new CelError(message);
}

export function attempt<T>(work: () => T): T | CelError {
  try {
    return work();
  } catch (error) {
    if (error instanceof CelError) return error;
    throw error;
  }
}

export function isList(value: Value): value is List {
  return Array.isArray(value);
}

export function typeOf(value: Value): string {
  if (typeof value === "string") return "string";
  if (typeof value === "bigint") return "int";
  if (typeof value === "boolean") return "bool";
  if (typeof value === "number") return "double";
  if (value === null) return "null_type";
  return isList(value) ? "list" : value.type;
}

export function int(value: bigint): bigint {
  return BigInt.asIntN(64, value) === value ? value : fail("integer overflow");
}

export function bool(value: Value): boolean {
  return typeof value === "boolean" ? value : fail(`expected bool, but found ${typeOf(value)}`);
}

/** For a message. */
export function shown(value: Value): string {
  return value instanceof Object ? typeOf(value) : String(value).slice(0, LONGEST_SHOWN);
}

/** Functions by signature, such as `size(string)` or `string.charAt(int)`. `dyn` stands for any type. */
export type Library = Readonly<Record<string, (...args: never[]) => Value>>;
