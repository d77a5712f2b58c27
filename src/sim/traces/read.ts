import type { NodeSpec } from "../../core/model/specs.ts";
import type { Workload } from "../workload.ts";
import { readJobs, readNodes } from "./berth-csv.ts";
import { readLines } from "./lines.ts";
import { isOpenb, readOpenbNodes, readOpenbPods } from "./openb.ts";
import { readSwf } from "./swf.ts";
import { Table } from "./table.ts";
import { quote } from "./values.ts";

export function readSwfFile(path: string, processors?: number): Promise<Workload> {
  return fromFile(path, (lines) => readSwf(lines, processors));
}

/** @param warn told of columns that mean nothing to Berth, since one may be a misspelt resource or limit */
export async function readCsvFiles(
  jobsPath: string,
  nodesOrPath: string | readonly NodeSpec[],
  warn: (message: string) => void,
): Promise<Workload> {
  const fromTable = <T>(path: string, ours: (table: Table) => T, openb: (table: Table) => T): Promise<T> =>
    fromFile(path, (lines) => {
      const table = new Table(lines);
      if (isOpenb(table)) return openb(table);
      const read = ours(table);
      for (const column of table.unread) warn(`${path}: the column ${quote(column)} is ignored`);
      return read;
    });
  const nodes =
    typeof nodesOrPath === "string" ? await fromTable(nodesOrPath, readNodes, readOpenbNodes) : nodesOrPath;
  return fromTable(
    jobsPath,
    (table) => readJobs(table, nodes),
    (table) => readOpenbPods(table, nodes),
  );
}

async function fromFile<T>(path: string, read: (lines: string[]) => T): Promise<T> {
  try {
    return read(await readLines(path));
  } catch (error) {
    throw new Error(`${path}: ${(error as Error).message}`);
  }
}
