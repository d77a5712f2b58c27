import { SECOND } from "../../core/base/duration.ts";
import type { Job } from "../job.ts";
import type { Random } from "../random.ts";

/**
 * Has a job ask for notice, unless that would leave it no time to run once its limit has been halved.
 * One that saves its work then has only half as much left to do in each try.
 * @param stopMs its grace period, which may cut the notice
 */
export function noticeTerms(
  job: Job,
  stopMs: number,
  random: Random,
): Pick<Job, "timing" | "stopMs" | "checkpointMs" | "task"> {
  const { limitMs = Infinity, timing, runMs, task } = job;
  const noticeMs = stopMs * random.pick([0.2, 1, 2]);
  const givenMs = Math.min(noticeMs, stopMs);
  if (givenMs + SECOND >= Math.min(limitMs / 2, timing?.minTimeMs ?? Infinity)) return {};
  const terms = { stopMs, timing: { ...timing, noticeMs } };
  if (random.chance(0.4)) return terms;
  return {
    ...terms,
    checkpointMs: random.int(1, givenMs - 1),
    task: (index, retry) => {
      const own = task?.(index, retry);
      return { ...own, runMs: Math.ceil((own?.runMs ?? runMs) / 2 ** retry) };
    },
  };
}
