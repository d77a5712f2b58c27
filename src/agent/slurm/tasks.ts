import { z } from "zod";
import type { Commands } from "./commands.ts";

const FIELDS = [
  "JobArrayID",
  "Name",
  "Comment",
  "State",
  "Reason",
  "PriorityLong",
  "RestartCnt",
  "BatchHost",
  "NodeList",
  "exit_code",
] as const;
export const ENDED =
  /^(COMPLETED|CANCELLED|FAILED|TIMEOUT|NODE_FAIL|OUT_OF_MEMORY|BOOT_FAIL|DEADLINE|PREEMPTED)$/;

export const Ending = z.object({ state: z.string(), exitCode: z.int(), signal: z.int() });
export type Ending = z.infer<typeof Ending>;

/** A plain job, a task of an array, or a component of a heterogeneous job. */
export interface Task {
  /** Such as `12`, `12_3` or `12+1`. */
  readonly id: string;
  /** That of the whole job, as sbatch gave it. */
  readonly slurmId: string;
  readonly name: string;
  readonly comment: string;
  readonly pending: boolean;
  /** By whom it is held, if it is. */
  readonly hold: "user" | "other" | undefined;
  readonly requeued: boolean;
  /** It has been given nodes at some time. */
  readonly started: boolean;
  readonly ending: Ending | undefined;
}

/** The user's tasks that slurmctld knows. It forgets one MinJobAge after its end. */
export async function listTasks(commands: Commands, ...filters: string[]): Promise<Task[]> {
  const rows = await commands.table("squeue", ["--me", "--array", "--states=all", ...filters], FIELDS);
  return rows.map((row) => {
    const [requeued, status] = [row.RestartCnt !== "0", Number(row.exit_code)];
    const hold = row.Reason === "JobHeldUser" ? "user" : "other";
    return {
      id: row.JobArrayID,
      slurmId: `${Number.parseInt(row.JobArrayID, 10)}`,
      name: row.Name,
      comment: row.Comment,
      pending: row.State === "PENDING",
      hold: row.PriorityLong === "0" ? hold : undefined,
      requeued,
      started: requeued || row.NodeList !== "" || !/^(n\/a|\(null\)|)$/.test(row.BatchHost),
      ending: ENDED.test(row.State)
        ? { state: row.State, exitCode: (status >> 8) & 0xff, signal: status & 0x7f }
        : undefined,
    };
  });
}
