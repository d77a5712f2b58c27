import { isDeepStrictEqual } from "node:util";
import { defaultOf, type Field, fieldsOf, meaningOf, type Schema, typeOf } from "./json-schema.ts";
import { code, described, link, table } from "./markdown.ts";

interface Content {
  readonly description?: string;
  readonly content?: Readonly<Record<string, { readonly schema: Schema }>>;
}

interface Operation {
  readonly summary?: string;
  readonly description?: string;
  readonly parameters?: readonly {
    readonly name: string;
    readonly in: string;
    readonly required?: boolean;
    readonly description?: string;
    readonly schema: Schema;
  }[];
  readonly requestBody?: Content;
  readonly responses: Readonly<Record<string, Content>>;
}

export interface OpenApi {
  readonly paths: Readonly<Record<string, Readonly<Record<string, Operation>>>>;
}

/** These are Kubernetes' own types, whose fields its manual describes. */
const KUBERNETES =
  /(^|\.)(affinity|tolerations|topologySpreadConstraints|hostPorts|resourceClaims|manifest|claims)$/;

/** An overview, a section for each route, and one for each object that has a title. */
export function routeSections({ paths }: OpenApi): string[] {
  const objects = new Map<string, Schema>();
  const isObject = ({ title, properties }: Schema): boolean => Boolean(title && properties);
  const sent = new Set<string>();
  const named = (schema: Schema, isRequest = false): string => {
    const { title = "" } = schema;
    if (!isObject(schema)) return title;
    if (!objects.has(title)) objects.set(title, schema);
    if (isRequest) sent.add(title);
    return link(title, title);
  };
  const fieldsIn = (schema: Schema): Field[] =>
    fieldsOf(schema, (field) => isObject(field.schema) || KUBERNETES.test(field.path));
  const fieldTable = (heading: string, fields: readonly Field[], isRequest: boolean): string =>
    table(
      [heading, "Type", "Default", "Meaning"],
      fields.map((it) => [
        code(it.path),
        typeOf(it.schema, (inner) => named(inner, isRequest)),
        isRequest ? defaultOf(it) : "",
        meaningOf(it),
      ]),
    );

  function replyOf([status, { description, content = {} }]: [string, Content]): string[] {
    const schema = content["application/json"]?.schema;
    if (status === "204") return ["The reply is 204, with no body."];
    if (!schema) return [`A reply of ${status}: ${described(status, description)}`];
    if (isObject(schema)) return [`The reply is ${status}, with a ${named(schema)}.`];
    return [`The reply is ${status}, with these fields:`, fieldTable("Field", fieldsIn(schema), false)];
  }

  function bodyOf({ content = {} }: Content = {}): string {
    const schema = content["application/json"]?.schema;
    if (!schema) return "";
    if (isObject(schema)) return `The body is a ${named(schema, true)}.`;
    return fieldTable("Field of the body", fieldsIn(schema), true) || "The body is any JSON object.";
  }

  function routeSection([route, operation]: readonly [string, Operation]): string[] {
    const parameters = (operation.parameters ?? [])
      .filter((it) => it.in !== "path")
      .map(({ name, required = false, description, schema }) => ({
        path: name,
        schema: { ...schema, description },
        required,
      }));
    return [
      `### ${code(route)}`,
      `${described(route, operation.summary)} ${described(`The permission for ${route}`, operation.description)}`,
      fieldTable("Parameter", parameters, true),
      bodyOf(operation.requestBody),
      ...Object.entries(operation.responses).flatMap((reply) =>
        reply[0] === "default" ? [] : replyOf(reply),
      ),
    ];
  }

  function objectSection(title: string, schema: Schema): string[] {
    const fields = fieldsIn(schema);
    const holds = (some: readonly Field[], field: Field): boolean =>
      some.some((it) => isDeepStrictEqual(it, field));
    const base = [...objects.values()].find(
      (other) => other.title !== title && fieldsIn(other).every((field) => holds(fields, field)),
    );
    const own = fields.filter((field) => !base || !holds(fieldsIn(base), field));
    return [
      `### ${title}`,
      base ? `It has every field of a ${named(base)}, and these:` : "",
      fieldTable("Field", own, sent.has(title)),
    ];
  }

  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(
      ([method, operation]) => [`${method.toUpperCase()} ${path}`, operation] as const,
    ),
  );
  const overview = routes.map(([route, { summary }]) => [
    link(code(route), route),
    described(route, summary),
  ]);
  const sections = [
    table(["Route", "What it does"], overview),
    "## Routes",
    ...routes.flatMap(routeSection),
    "## Objects",
  ];
  // An object's section can add another object, which the loop then reaches.
  for (const [title, schema] of objects) sections.push(...objectSection(title, schema));
  return sections;
}
