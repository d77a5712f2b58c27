import { ensure, groupBy, largest, type NonEmpty } from "../../../core/base/collections.ts";
import type { NodeSpec } from "../../../core/model/specs.ts";
import type { Workload } from "../../workload.ts";
import { JobList, type PodSet } from "../job-list.ts";
import { type Row, Table } from "../table.ts";
import { type Kind, TEXT } from "../values.ts";
import { checkColumns, isStep } from "./columns.ts";
import { type Run, runOf } from "./run.ts";
import { podSetsOf, widestOf } from "./size.ts";
import type { SacctGrid } from "./split.ts";
import { timesIn } from "./times.ts";
import { isCut, LIMIT, LIMIT_IN_MINUTES } from "./values.ts";

const WIDEN = "Run sacct with -P, or ask for AllocTRES%100";

const JOB_ID: Kind<string> = {
  rule: "an id such as 123, 123_4 or 123+0",
  parse: (text) => (/^\d+(_\d*|_\[.*|\+\d+)?\+?$/.test(text) ? text : undefined),
};

/** A job that ran, or one component of a heterogeneous job. */
interface Part extends Run {
  /** The components of one run of a job share it. */
  readonly gang: string;
  readonly name: string;
  readonly namespace: string;
  readonly limitMs: number;
  readonly sets: readonly PodSet[];
}

/**
 * Reads Slurm's accounting. Each job becomes a gang with a pod for each of its nodes, and each user a namespace.
 * @param timeZone that of the times with no offset
 */
export function readSacct(
  grid: SacctGrid,
  nodes: readonly NodeSpec[],
  warn: (message: string) => void,
  timeZone?: string,
): Workload {
  const table = new Table(grid);
  const widest = widestOf(nodes);
  checkColumns(table, widest, warn);
  const time = timesIn(timeZone);
  const list = new JobList();
  for (let n = 0; n < grid.ambiguous; n++)
    list.leaveOut("a delimiter inside a value makes its columns ambiguous");

  const runsById = new Map<string, Set<string>>();
  let cutLists = 0;
  const partOf = (row: Row): Part | string => {
    if (isStep(row, table)) return "a step of a job";
    const id = row.optional("JobID", JOB_ID) ?? row.optional("JobIDRaw", JOB_ID);
    const run = id?.includes("[") ? "never started" : runOf(row, time);
    if (typeof run === "string") return run;
    const sets = podSetsOf(row, widest);
    const cut = isCut(row.optional("AllocTRES", TEXT) ?? row.optional("ReqTRES", TEXT) ?? "");
    if (sets.length === 0 && cut)
      throw new Error(`line ${row.line}: the list of TRES is cut short before its CPUs. ${WIDEN}`);
    if (sets.length === 0) return run.runMs === 0 ? "never started" : "no size";

    // A requeued job has a row for each run, and joined outputs can hold one run twice.
    const key = `${row.optional("Cluster", TEXT)}/${id === undefined || isCut(id) ? `line ${row.line}` : id}`;
    const runs = ensure(runsById, key, () => new Set<string>());
    const when = `${run.submitAt}/${row.optional("Start", TEXT)}/${run.runMs}`;
    if (runs.has(when)) return "the same as an earlier row";
    runs.add(when);
    if (cut) cutLists++;
    const limitMs = row.optional("TimelimitRaw", LIMIT_IN_MINUTES) ?? row.optional("Timelimit", LIMIT) ?? 0;
    return { ...run, ...namesOf(row, id), gang: `${key.replace(/\+\d+$/, "")}/${runs.size}`, limitMs, sets };
  };

  const parts: Part[] = [];
  for (const row of table.rows()) {
    const part = partOf(row);
    if (typeof part === "string") list.leaveOut(part);
    else parts.push(part);
  }
  for (const components of groupBy(parts, ({ gang }) => gang).values()) addJob(list, components);

  if (cutLists > 0)
    warn(
      `the list of TRES is cut short in ${cutLists} of the jobs, which may so lack GPUs or memory. ${WIDEN}`,
    );
  if (parts.some(({ spansClockChange }) => spansClockChange))
    warn(
      "the clocks seem to change in this trace. Run times are right, but later jobs arrive an hour off. Pass --time-zone",
    );
  return list.on(nodes);
}

function namesOf(row: Row, id: string | undefined): Pick<Part, "name" | "namespace"> {
  const number = id?.replace(/\+\d*$/, "").replace("_", "-") ?? row.line;
  const owner = row.optional("User", TEXT) ?? row.optional("UID", TEXT) ?? row.optional("Account", TEXT);
  return { name: `${row.optional("JobName", TEXT) ?? "job"}-${number}`, namespace: owner ?? "default" };
}

/** The components of a heterogeneous job start together, so they are one gang that lasts as long as the longest. */
function addJob(list: JobList, components: NonEmpty<Part>): void {
  const [{ name, namespace }] = components;
  const most = (read: (part: Part) => number): number => largest(components, read) ?? 0;
  const limited = components.every(({ limitMs }) => limitMs > 0);
  list.addGang(
    {
      name,
      namespace,
      submitAt: most(({ submitAt }) => submitAt),
      runMs: most(({ runMs }) => runMs),
      limitMs: limited ? most(({ limitMs }) => limitMs) : undefined,
    },
    components.flatMap(({ sets }) => sets),
  );
}
