import { sum } from "../../../core/base/collections.ts";
import type { NodeSpec } from "../../../core/model/specs.ts";
import { listNodes, type NodeRow } from "../node-list.ts";
import { Table } from "../table.ts";
import { type Kind, whole } from "../values.ts";
import { MOST_LINES_ABOVE } from "./split.ts";
import { GPU, MIB } from "./values.ts";

export const SINFO_COMMAND = 'sinfo -a -N -o "%N %c %m %G"';

const NAME: Kind<string> = {
  rule: `one node's name, as from: ${SINFO_COMMAND}`,
  parse: (text) => (/^[^[\],]+$/.test(text) ? text : undefined),
};

const GPUS: Kind<number> = {
  rule: "a list such as gpu:a100:4(S:0-1), or (null)",
  parse(text) {
    const entries = text.replace(/\([^()]*\)/g, "").split(",");
    const gpus = entries.filter((entry) => /^gpu(:|$)/.test(entry));
    const total = sum(gpus, (entry) => (entry === "gpu" ? 1 : Number(/:(\d{1,6})$/.exec(entry)?.[1])));
    return Number.isNaN(total) ? undefined : total;
  },
};

/** Nothing, if the lines are not the output of sinfo. */
export function readSinfo(lines: readonly string[]): NodeSpec[] | undefined {
  const headerAt = lines.slice(0, MOST_LINES_ABOVE).findIndex(isHeader);
  if (headerAt < 0) return undefined;
  const delimiter = lines[headerAt]?.includes("|") ? "|" : " ";
  const rows = lines
    .map((text, index) => ({ line: index + 1, cells: cellsOf(text, delimiter) }))
    .filter(({ line, cells }) => line > headerAt && cells.some(Boolean));
  if (!rows[0]?.cells.includes("CPUS")) throw new Error(`there is no column CPUS. Run: ${SINFO_COMMAND}`);
  const table = new Table({ delimiter, rows });
  // A node is listed once for each of its partitions.
  const nodes = new Map<string, NodeRow>();
  for (const row of table.rows()) {
    const name = row.get(table.has("NODELIST") ? "NODELIST" : "HOSTNAMES", NAME);
    const cpus = row.get("CPUS", whole(0, 2 ** 20));
    const mib = row.optional("MEMORY", whole(0, 2 ** 32));
    const gpus = row.optional("GRES", GPUS);
    const capacity = {
      cpu: cpus * 1000,
      ...(mib ? { memory: mib * MIB } : {}),
      ...(gpus ? { [GPU]: gpus } : {}),
      // Slurm can run a job on each CPU, which may be more than a kubelet's usual limit.
      pods: Math.max(cpus, 110),
    };
    nodes.set(name, { line: row.line, name, count: 1, capacity, labels: {} });
  }
  return listNodes(nodes.values());
}

function isHeader(text: string): boolean {
  const names = text.split(/[\s|]+/);
  return (
    (names.includes("NODELIST") || names.includes("HOSTNAMES")) && !names.some((name) => /^name$/i.test(name))
  );
}

function cellsOf(text: string, delimiter: string): string[] {
  return text
    .trim()
    .split(delimiter === " " ? /\s+/ : delimiter)
    .map((cell) => cell.trim());
}
