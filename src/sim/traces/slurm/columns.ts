import type { Row, Table } from "../table.ts";
import { quote, TEXT } from "../values.ts";
import type { Widest } from "./size.ts";
import { isCut } from "./values.ts";

const SACCT_COMMAND =
  "SLURM_TIME_FORMAT=%s sacct -a -X -D -P -S now-30days " +
  "-o JobID,User,Submit,Eligible,Start,End,Elapsed,Timelimit,State,AllocTRES,JobName";

/** Sacct leaves these empty for a step. The surest come first. */
const ONLY_OF_JOBS = ["User", "UID", "Partition", "Group", "QOS", "ReqTRES", "Timelimit", "TimelimitRaw"];

/** Refuses a table that lacks what a replay needs, and warns of what else it lacks. */
export function checkColumns(table: Table, widest: Widest, warn: (message: string) => void): void {
  const any = (...columns: string[]): boolean => columns.some((column) => table.has(column));
  const missing = [
    !any("Submit", "Eligible") && "Submit",
    !any("Elapsed", "ElapsedRaw") && !(any("Start") && any("End")) && "Elapsed",
    !any("AllocTRES", "ReqTRES", "AllocCPUS", "NCPUS", "ReqCPUS") && "AllocTRES",
  ].filter(Boolean);
  if (missing.length > 0)
    throw new Error(`the output of sacct lacks ${missing.join(" and ")}. Run: ${SACCT_COMMAND}`);

  if (!any("JobID", "JobIDRaw", ...ONLY_OF_JOBS))
    warn("there is no column JobID, so any steps count as jobs");
  if (!any("State", "End"))
    warn("there is no column State, so jobs that still wait or run count as finished");
  if (!any("Timelimit", "TimelimitRaw"))
    warn("there is no column Timelimit, so no job has a limit to plan by");
  if (widest.gpus > 0 && !any("AllocTRES", "ReqTRES"))
    warn("there is no column AllocTRES, so no job asks for a GPU");
  if (widest.bytes === 0 && any("AllocTRES", "ReqTRES", "ReqMem"))
    warn("no node has memory, so the jobs' memory is ignored");
}

export function isStep(row: Row, table: Table): boolean {
  const ids = ["JobID", "JobIDRaw"].flatMap((column) => row.optional(column, TEXT) ?? []);
  if (ids.some((id) => id.includes("."))) return true;
  if (!ids.every(isCut)) return false;
  const telling = ONLY_OF_JOBS.find((column) => table.has(column));
  if (telling) return row.optional(telling, TEXT) === undefined;
  // The waiting tasks of an array have no steps.
  const [id] = ids;
  if (id === undefined || id.includes("[")) return false;
  throw new Error(
    `line ${row.line}: JobID is cut short at ${quote(id)}, so it could be a job or a step. Run sacct with -P, or ask for JobID%30`,
  );
}
