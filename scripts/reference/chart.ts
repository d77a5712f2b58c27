import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { valueAt } from "../../src/kube/kinds/paths.ts";
import { defaultOf, type Field, fieldsOf, meaningOf, type Schema, typeOf } from "./json-schema.ts";
import { code, page, table } from "./markdown.ts";

const INTRODUCTION = `\
These are the values of the Helm chart in \`charts/berth\`. Helm refuses a value that is not listed here.
[Installing Berth](../operators/install.md) has the steps.

<!-- values -->
\`\`\`yaml
image: { repository: registry.example.com/berth }
replicas: 2
access: { groups: [system:authenticated] }
config: { strategy: easy }
\`\`\`

Keep your values in one file, and pass it with \`-f\` to every \`helm upgrade\`, because Helm then forgets all earlier values.`;

export function chartPage(): string {
  const read = (file: string): string => readFileSync(`charts/berth/${file}`, "utf8");
  const values: unknown = parse(read("values.yaml"));
  const { definitions } = JSON.parse(read("values.schema.json"));
  const schema: Schema = JSON.parse(read("values.schema.json"), (_, it) =>
    it?.$ref ? { ...definitions[it.$ref.split("/").at(-1)], ...it } : it,
  );
  const isConfig = ({ path }: Field): boolean => path === "config";
  const all = fieldsOf(schema, isConfig);
  const under = (parent: Field): Field[] => all.filter(({ path }) => path.startsWith(`${parent.path}.`));
  const top = fieldsOf(schema, () => true);
  const row = (it: Field): string[] => [
    code(it.path),
    typeOf(it.schema),
    defaultOf(it, valueAt(values, it.path.split("."))),
    meaningOf(it),
  ];
  const valueTable = (some: readonly Field[]): string =>
    table(["Value", "Type", "Default", "Meaning"], some.map(row));
  return page(
    "The chart's values",
    "charts/berth/values.schema.json and values.yaml",
    INTRODUCTION,
    "## The scheduler",
    valueTable(top.filter((it) => under(it).length === 0)),
    ...top.flatMap((it) =>
      under(it).length > 0 ? [`## ${code(it.path)}`, meaningOf(it), valueTable(under(it))] : [],
    ),
  );
}
