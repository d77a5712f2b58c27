import type { InjectOptions } from "fastify";
import { Random } from "../../src/sim/random.ts";

// Seeded requests, made from an OpenAPI document.

export interface Schema {
  readonly type?: string;
  readonly format?: string;
  readonly pattern?: string;
  readonly enum?: readonly unknown[];
  readonly anyOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly minimum?: number;
  readonly maximum?: number;
  readonly items?: Schema;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly required?: readonly string[];
  readonly propertyNames?: Schema;
  readonly additionalProperties?: Schema | boolean;
}

export interface Operation {
  /** Such as `GET /v1/holds/{id}`. */
  readonly route: string;
  readonly security?: readonly object[];
  readonly parameters?: readonly { name: string; in: string; required?: boolean; schema: Schema }[];
  readonly requestBody?: { readonly content: Readonly<Record<string, { readonly schema: Schema }>> };
}

export function operationsIn(document: object): Operation[] {
  const { paths } = document as { paths: Record<string, Record<string, Omit<Operation, "route">>> };
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, rest]) => ({ ...rest, route: `${method.toUpperCase()} ${path}` })),
  );
}

const TIMES = ["0000-01-01T00:00:00+23:59", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59"];
const WORDS = ["a", "cpu", "nvidia.com/gpu", "kubernetes.io/hostname", "1", "constructor", "1-1"];
const ODD_TEXTS = ["", " ", "\0", "a\0b", "\ud800", "é😀\n", "../..", "constructor", "toString", "__proto__"];
const LONG_TEXTS = [
  "x".repeat(253),
  "9".repeat(5000),
  "1e999999",
  "36500d",
  "99999999999999-999999999999999",
];
/** JSON that `JSON.stringify` cannot write. */
const RAW: Readonly<Record<string, string>> = {
  "<infinite>": "1e999",
  "<deep list>": `${"[".repeat(20_000)}${"]".repeat(20_000)}`,
  "<deep object>": `${'{"a":'.repeat(2000)}1${"}".repeat(2000)}`,
};
const NUMBERS = [0, -1, 0.5, 1e-300, 2 ** 31, 2 ** 53 - 1, -(2 ** 53), 1e308];
const TEXTS = [...ODD_TEXTS, ...LONG_TEXTS, ...TIMES];
const ODD = [null, true, [], {}, [null], Array(300).fill("a"), ...NUMBERS, ...TEXTS, ...Object.keys(RAW)];

/** By the name of a field, values that mean something to the service. */
export type Hints = Readonly<Record<string, readonly unknown[]>>;

export class Requests {
  readonly #random: Random;
  readonly #hints: Hints;
  /** The chance of each optional field. A request with many is seldom granted. */
  #fullness = 0;

  constructor(seed: number, hints: Hints) {
    this.#random = new Random(seed);
    this.#hints = hints;
  }

  /** As its schema asks, and then with that many parts spoiled. */
  make({ route, parameters = [], requestBody }: Operation, faults = 0): InjectOptions {
    this.#fullness = this.#pick([0.05, 0.35]);
    const [method, path] = route.split(" ") as ["GET", string];
    const fields = (place: string) =>
      Object.fromEntries(
        parameters
          .filter((it) => it.in === place && (it.required || this.#chance(0.4)))
          .map(({ name, schema }) => [name, this.#valid(schema, name)]),
      );
    const schema = requestBody?.content["application/json"]?.schema;
    const parts = {
      path: fields("path"),
      query: fields("query"),
      body: schema && this.#valid(schema, "body"),
    };
    for (let i = 0; i < faults; i++) this.#spoil(parts);

    const query = Object.entries(parts.query).map(([name, value]) => `${inUrl(name)}=${inUrl(value)}`);
    const url = `${path.replace(/\{(\w+)\}/g, (_, name) => inUrl(parts.path[name]))}?${query.join("&")}`;
    if (parts.body === undefined) return { method, url };
    const payload = JSON.stringify(parts.body).replace(/"(<[a-z ]+>)"/g, (text, name) => RAW[name] ?? text);
    return { method, url, payload, headers: { "content-type": "application/json" } };
  }

  #valid(schema: Schema, name: string): unknown {
    const { type, minimum = 0, maximum = 9, properties, required = [], additionalProperties: rest } = schema;
    if (schema.enum) return this.#pick(schema.enum);
    const options = schema.anyOf ?? schema.oneOf;
    if (options) return this.#valid(this.#pick(options), name);
    const pattern = new RegExp(schema.pattern ?? "", "u");
    const hints = this.#hints[name]?.filter((hint) => typeof hint !== "string" || pattern.test(hint));
    if (hints?.length && !(name === "body" && properties)) return structuredClone(this.#pick(hints));

    if (type === "boolean") return this.#chance(0.5);
    if (type === "integer" || type === "number")
      return Math.min(maximum, Math.max(minimum, this.#pick([1, 2, 8])));
    if (type === "array") return this.#few(() => this.#valid(schema.items ?? {}, name));
    if (type !== "object") return this.#pick([...WORDS, ...TIMES].filter((word) => pattern.test(word)));
    if (properties) {
      const given = Object.entries(properties).filter(
        ([key]) => required.includes(key) || this.#chance(this.#fullness),
      );
      return Object.fromEntries(given.map(([key, field]) => [key, this.#valid(field, key)]));
    }
    const entry = () => [
      this.#valid(schema.propertyNames ?? {}, `${name}.key`),
      this.#valid(typeof rest === "object" ? rest : {}, `${name}.*`),
    ];
    return Object.fromEntries(this.#few(entry));
  }

  /** Most often keeps a value's type, since that is what gets past the schema. */
  #spoil(parts: Record<"path" | "query" | "body", unknown>): void {
    const places = [parts.path, parts.query].flatMap(placesIn);
    if (parts.body !== undefined) places.push([parts, "body"], ...placesIn(parts.body));
    const [parent, key] = this.#pick(places) ?? [parts.query as Parent, "unknown"];
    const value = parent[key];
    if (this.#chance(0.15)) {
      delete parent[key];
      const own = { value, enumerable: true, configurable: true, writable: true };
      if (this.#chance(0.7)) Object.defineProperty(parent, this.#pick(ODD_TEXTS), own);
      return;
    }
    const alike: readonly unknown[] =
      typeof value === "string" ? TEXTS : typeof value === "number" ? NUMBERS : ODD;
    parent[key] = structuredClone(this.#pick(this.#chance(0.7) ? alike : ODD));
  }

  #few<T>(make: () => T): T[] {
    return Array.from({ length: this.#chance(0.8) ? 1 : 2 }, make);
  }

  #chance(probability: number): boolean {
    return this.#random.next() < probability;
  }

  #pick<T>(items: readonly T[]): T {
    return items[Math.floor(this.#random.next() * items.length)]!;
  }
}

type Parent = Record<string, unknown>;

function placesIn(value: unknown): [Parent, string][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [[value as Parent, key], ...placesIn(item)]);
}

/** By way of bytes, since a lone surrogate cannot be escaped. */
function inUrl(value: unknown): string {
  return encodeURIComponent(
    Buffer.from(typeof value === "string" ? value : `${JSON.stringify(value)}`).toString(),
  );
}
