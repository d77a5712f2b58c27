import { stringify } from "yaml";
import { groupBy } from "../../src/core/base/collections.ts";
import { code, described, listed } from "./markdown.ts";

export interface Schema {
  readonly type?: string | readonly string[];
  /** The name of its type, such as `duration` or `Group`. */
  readonly title?: string;
  readonly description?: string;
  readonly format?: string;
  readonly default?: unknown;
  readonly const?: unknown;
  readonly enum?: readonly unknown[];
  readonly anyOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly items?: Schema;
  readonly prefixItems?: readonly Schema[];
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly required?: readonly string[];
  readonly additionalProperties?: Schema | boolean;
  readonly minimum?: number;
  readonly maximum?: number;
}

export interface Field {
  /** Such as `pools[].push.ttl`. */
  readonly path: string;
  readonly schema: Schema;
  readonly required: boolean;
}

/** Bounds past this are those of the number's type. */
const UNBOUNDED = 2 ** 31 - 1;
const FORMATS: Readonly<Record<string, string>> = { "date-time": "time", uri: "URL", uuid: "UUID" };

function choicesOf(schema: Schema): readonly Schema[] {
  const types = Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : undefined;
  return schema.anyOf ?? schema.oneOf ?? types ?? [];
}

/** @param named how to write a type that has a title */
export function typeOf(
  schema: Schema,
  named: (schema: Schema) => string = ({ title }) => `${title}`,
): string {
  const { type, items, properties, additionalProperties: values, minimum = 0, maximum = UNBOUNDED } = schema;
  if (schema.title) return named(schema);
  if (schema.enum || "const" in schema)
    return listed([...new Set(schema.enum ?? [schema.const])].map(code), "or");
  const choices = choicesOf(schema);
  if (choices.length > 0) return listed([...new Set(choices.map((it) => typeOf(it, named)))], "or");
  if (schema.prefixItems) return "tuple";
  if (type === "array")
    return items?.type || items?.anyOf || items?.oneOf ? `list of ${typeOf(items, named)}` : "list";
  if (!properties && typeof values === "object" && Object.keys(values).length > 0)
    return `map of ${typeOf(values, named)}`;
  if (maximum < UNBOUNDED) return `${type}, ${minimum} to ${maximum.toLocaleString("en")}`;
  return FORMATS[schema.format ?? ""] ?? `${type ?? "any"}`;
}

/** Its fields, each followed by those inside it, unless `isLeaf` says that they are told of elsewhere. */
export function fieldsOf(
  schema: Schema,
  isLeaf: (field: Field) => boolean = () => false,
  path = "",
): Field[] {
  const inside = (inner: Schema, at: string): Field[] =>
    isLeaf({ path: at, schema: inner, required: false }) ? [] : fieldsOf(inner, isLeaf, at);
  const { items, properties = {}, required = [], additionalProperties: values } = schema;
  const own = Object.entries(properties).flatMap(([name, inner]) => {
    const at = path ? `${path}.${name}` : name;
    return [{ path: at, schema: inner, required: required.includes(name) }, ...inside(inner, at)];
  });
  const all = [
    ...own,
    ...(items ? inside(items, `${path}[]`) : []),
    ...(typeof values === "object" ? inside(values, `${path}.NAME`) : []),
    ...(schema.anyOf ?? schema.oneOf ?? []).flatMap((choice) => inside(choice, path)),
  ];
  return Array.from(groupBy(all, (field) => field.path).values(), merged);
}

/** A field that several choices of a union have. */
function merged([first, ...others]: readonly [Field, ...Field[]]): Field {
  const anyOf = [first, ...others].map(({ schema }) => schema);
  const description = [...new Set(anyOf.map((it) => it.description))].join(" ");
  return others.length === 0 ? first : { ...first, schema: { anyOf, description } };
}

export function meaningOf({ path, schema }: Field): string {
  return described(path, schema.description ?? choicesOf(schema)[0]?.description);
}

/** An empty list, map or text is no default to speak of. */
export function defaultOf({ schema, required }: Field, value = schema.default): string {
  if (value === undefined) return required ? "required" : "";
  const text = stringify(value, {
    collectionStyle: "flow",
    flowCollectionPadding: false,
    lineWidth: 0,
  }).trim();
  return ["{}", "[]", '""'].includes(text) ? "" : code(text);
}
