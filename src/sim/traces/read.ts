import type { NodeSpec } from "../../core/model/specs.ts";
import type { Workload } from "../workload.ts";
import { readJobs, readNodes } from "./berth-csv.ts";
import { readLines } from "./lines.ts";
import { isOpenb, readOpenbNodes, readOpenbPods } from "./openb.ts";
import { readSacct } from "./slurm/sacct.ts";
import { readSinfo, SINFO_COMMAND } from "./slurm/sinfo.ts";
import { splitSacct } from "./slurm/split.ts";
import type { SwfOptions } from "./swf.ts";
import { readSwf } from "./swf.ts";
import { Table } from "./table.ts";
import { quote } from "./values.ts";

export function readSwfFile(path: string, options?: SwfOptions): Promise<Workload> {
  return fromFile(path, (lines) => {
    if (!splitSacct(lines)) return readSwf(lines, options);
    throw new Error(
      `the output of sacct needs --nodes FILE, which can hold the output of: ${SINFO_COMMAND}. ` +
        "With --clusters, its name must end in .sacct",
    );
  });
}

/**
 * Reads a table of jobs and a table of nodes, each in any format that its header shows.
 * @param warn told of what may make the replay differ from what was meant, such as a misspelt column
 * @param timeZone that of sacct's times
 */
export async function readJobsAndNodes(
  jobsPath: string,
  nodesOrPath: string | readonly NodeSpec[],
  warn: (message: string) => void,
  timeZone?: string,
): Promise<Workload> {
  const fromCsv = <T>(
    path: string,
    lines: string[],
    ours: (table: Table) => T,
    openb: (table: Table) => T,
  ): T => {
    const table = new Table(lines);
    if (isOpenb(table)) return openb(table);
    const read = ours(table);
    for (const column of table.unread) warn(`${path}: the column ${quote(column)} is ignored`);
    return read;
  };
  const nodes =
    typeof nodesOrPath === "string"
      ? await fromFile(
          nodesOrPath,
          (lines) => readSinfo(lines) ?? fromCsv(nodesOrPath, lines, readNodes, readOpenbNodes),
        )
      : nodesOrPath;
  return fromFile(jobsPath, (lines) => {
    const sacct = splitSacct(lines);
    if (sacct) return readSacct(sacct, nodes, (message) => warn(`${jobsPath}: ${message}`), timeZone);
    if (timeZone) throw new Error("--time-zone is only for the output of sacct");
    return fromCsv(
      jobsPath,
      lines,
      (table) => readJobs(table, nodes),
      (table) => readOpenbPods(table, nodes),
    );
  });
}

async function fromFile<T>(path: string, read: (lines: string[]) => T): Promise<T> {
  try {
    return read(await readLines(path));
  } catch (error) {
    throw new Error(`${path}: ${(error as Error).message}`);
  }
}
