import type { Amounts } from "../../core/model/amounts.ts";
import type { NodeSpec } from "../../core/model/specs.ts";
import type { PoolMarks } from "../../engine/ports/cluster.ts";
import { MOST_UNITS } from "../../kube/marks/pool-names.ts";
import { toAmounts } from "../../kube/objects/quantity.ts";
import type { Workload } from "../workload.ts";
import { JobList } from "./job-list.ts";
import { MOST } from "./limits.ts";
import { listNodes, type NodeRow } from "./node-list.ts";
import type { Row, Table } from "./table.ts";
import { DATE, DURATION, type Kind, QUANTITY, SECONDS, TEXT, TRUTH, whole } from "./values.ts";

const RESOURCE = /^(cpu|memory|ephemeral-storage|hugepages-\w+|[\w.-]+\/[\w.-]+)$/i;
const LABEL = /^label:\s*/i;
const POOL = /^berth\.dev\//i;
/** What `berth history` says of how a job fared, which a replay works out anew. */
const RESULT =
  /^(tenant|outcome|attempts|submitter|node[\s_-]?names|(start|end|wait)[\s_-]?time|[^/]+[\s_-]hours)$/i;

/** An apostrophe keeps a name such as 007 as text in a spreadsheet. */
const NAME: Kind<string> = { ...TEXT, parse: (text) => TEXT.parse(text.replace(/^'/, "")) };
const UNITS = whole(0, MOST_UNITS);
const NODE_COUNT = whole(0, MOST.nodes);
const POD_COUNT = whole(1, MOST.podsPerJob);
const PRIORITY = whole(-(2 ** 31), 2 ** 31 - 1);
const LIMIT: Kind<number> = {
  rule: `${DURATION.rule}, and not 0`,
  parse: (text) => DURATION.parse(text) || undefined,
};

export function readNodes(table: Table): NodeSpec[] {
  const rows = [...table.rows("name")];
  const resources = [...resourceColumns(table), "pods"];
  const labels = table.columns.filter((column) => LABEL.test(column));
  const nodeRow = (row: Row): NodeRow => ({
    line: row.line,
    name: row.get("name", TEXT),
    count: row.optional("count", NODE_COUNT) ?? 1,
    capacity: amountsOf(row, resources, "capacity"),
    labels: Object.fromEntries(
      filled(row, labels, TEXT).map(([key, value]) => [key.replace(LABEL, ""), value]),
    ),
  });
  return listNodes(rows.map(nodeRow));
}

export function readJobs(table: Table, nodes: readonly NodeSpec[]): Workload {
  const rows = [...table.rows("submit_time", "run_time")];
  const resources = resourceColumns(table).filter((column) => !POOL.test(column));
  const pools = table.columns.filter((column) => POOL.test(column));
  table.skip(table.columns.filter((column) => RESULT.test(column)));
  const time = timesLike(rows[0]);
  const label = labelKeys(nodes);
  const list = new JobList();
  for (const row of rows) {
    const runMs = row.optional("run_time", DURATION);
    const job = {
      name: row.optional("name", NAME) ?? `job-${row.line}`,
      namespace: row.optional("namespace", NAME) ?? "default",
      submitAt: row.get("submit_time", time),
      pods: row.optional("pods", POD_COUNT) ?? 1,
      requests: amountsOf(row, resources, "request"),
      pools: poolsOf(row, pools),
      limitMs: row.optional("time_limit", LIMIT),
      priority: row.optional("priority", PRIORITY),
      preemptible: row.optional("preemptible", TRUTH),
      topology: {
        required: row.optional("required_topology", label),
        preferred: row.optional("preferred_topology", label),
      },
    };
    if (runMs === undefined) list.leaveOut("no run time");
    else list.add({ ...job, runMs });
  }
  return list.on(nodes);
}

function resourceColumns(table: Table): string[] {
  const columns = table.columns.filter((column) => RESOURCE.test(column));
  if (columns.length === 0) throw table.lacks("a resource, such as cpu, memory or nvidia.com/gpu,");
  return columns;
}

function amountsOf(row: Row, columns: readonly string[], side: "capacity" | "request"): Amounts {
  const stated = filled(row, columns, QUANTITY).filter(([, millis]) => millis > 0n);
  return toAmounts(new Map(stated.map(([column, millis]) => [column.toLowerCase(), millis])), side);
}

/** Units for the whole job. */
function poolsOf(row: Row, columns: readonly string[]): PoolMarks | undefined {
  const stated = filled(row, columns, UNITS).filter(([, units]) => units > 0);
  if (stated.length === 0) return undefined;
  const once = Object.fromEntries(stated.map(([column, units]) => [column.replace(POOL, ""), units]));
  return { each: {}, once, require: {} };
}

function filled<T>(row: Row, columns: readonly string[], kind: Kind<T>): [column: string, value: T][] {
  return columns.flatMap((column) => {
    const value = row.optional(column, kind);
    return value === undefined ? [] : [[column, value]];
  });
}

/** Seconds count from no stated date, so the first row settles which of the two a file uses. */
function timesLike(first: Row | undefined): Kind<number> {
  const either: Kind<Kind<number>> = {
    rule: `seconds, or ${DATE.rule}`,
    parse: (text) => [SECONDS, DATE].find(({ parse }) => parse(text) !== undefined),
  };
  const { rule, parse } = first?.get("submit_time", either) ?? SECONDS;
  return { rule: `${rule}, as in the first row`, parse };
}

function labelKeys(nodes: readonly NodeSpec[]): Kind<string> {
  const keys = new Set(nodes.flatMap(({ labels }) => Object.keys(labels)));
  return {
    rule: `one of the nodes' labels (${[...keys].join(", ")})`,
    parse: (text) => (keys.has(text) ? text : undefined),
  };
}
