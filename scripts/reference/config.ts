import { z } from "zod";
import { ConfigKeys } from "../../src/config/config.ts";
import { formatDuration } from "../../src/core/base/duration.ts";
import { defaultOf, type Field, fieldsOf, meaningOf, type Schema, typeOf } from "./json-schema.ts";
import { code, link, page, table } from "./markdown.ts";

const INTRODUCTION = `\
The config is one YAML file. \`berth serve\`, \`berth sandbox\` and \`berth simulate\` take it as \`--config\`, and
[the chart](chart.md) takes it as the value \`config\`. Every key at the top is optional, but the file must hold at least
\`{}\`. Berth refuses a key that it does not know. The file may use anchors and merge keys (\`<<\`).

<!-- config -->
\`\`\`yaml
strategy: easy
topologyLevels: [topology.kubernetes.io/zone, example.com/rack]
tenants:
  - { name: vision, namespaces: [vision], limit: { nvidia.com/gpu: 16 }, defaultTimeLimit: 1d }
pools:
  - { name: ansys, type: ansys, capacity: 20 }
\`\`\`

Berth reads the file again when it changes. If the changed file has a fault, Berth logs the fault and keeps the config
that it had. A key whose change takes a restart says so below.

A _duration_ is written as \`90s\`, \`15m\`, \`1h30m\` or \`2d\`. _Amounts_ are Kubernetes quantities by resource, such as
\`{ cpu: 64, nvidia.com/gpu: 8 }\`. A resource that is written as \`nvidia.com/gpu@h100\` counts only on the flavor \`h100\`.`;

/** The page with the rules behind each section. */
const RULES: Readonly<Record<string, string>> = {
  flavors: "[Tenants](tenants.md)",
  tenants: "[Tenants](tenants.md)",
  pools: "[Pools](pools.md)",
  prologue: "[Failed starts](failed-starts.md)",
  standby: "[Two queues](two-queues.md)",
  holds: "[Capacity](capacity.md)",
  autoscaling: "[Autoscaling](autoscaling.md)",
  webhook: "[The webhook](webhook.md)",
  fluence: "[Dialects](dialects.md)",
  workloadKinds: "[Workloads](workloads.md)",
};

export function configPage(): string {
  const schema = z.toJSONSchema(ConfigKeys, {
    io: "input",
    // Zod leaves out a default that is given in its parsed form.
    override({ zodSchema: { _zod }, jsonSchema }) {
      if (_zod.def.type === "default" || _zod.def.type === "prefault")
        jsonSchema.default = _zod.def.defaultValue;
    },
  }) as Schema;
  const keys = fieldsOf(schema, () => true);
  const nested = keys.filter((key) => fieldsOf(key.schema).length > 0);
  const plain = keys.filter((key) => !nested.includes(key));
  return page(
    "Config",
    "the schemas in src/config",
    INTRODUCTION,
    `These keys have sections of their own: ${nested.map(({ path }) => link(code(path), path)).join(", ")}.`,
    "## Scheduling",
    keyTable(plain),
    ...nested.flatMap((key) => [
      `## ${code(key.path)}`,
      [meaningOf(key), RULES[key.path] && `${RULES[key.path]} has the rules.`].filter(Boolean).join(" "),
      key.schema.items && "It is a list, and each entry has these keys:",
      keyTable(fieldsOf(key.schema.items ?? key.schema)),
    ]),
  );
}

function keyTable(keys: readonly Field[]): string {
  const row = (key: Field): string[] => {
    const { title, default: value } = key.schema;
    const written = title === "duration" && typeof value === "number" ? formatDuration(value) : value;
    return [code(key.path), typeOf(key.schema), defaultOf(key, written), meaningOf(key)];
  };
  return table(["Key", "Type", "Default", "Meaning"], keys.map(row));
}
