import { SECOND } from "../../core/base/duration.ts";
import type { Random } from "../random.ts";
import type { Run } from "./checkers/run.ts";
import type { Strike, Target } from "./strikes.ts";
import { ignoreIfDown, liveRuns, oneOf } from "./strikes.ts";

/** Steers the group of a live run, if Berth has stored one. */
function onGroup(steer: (id: number, run: Run, target: Target, random: Random) => Promise<unknown>): Strike {
  return oneOf(liveRuns, (run, target, random) => {
    const entry = target.audit.evidence.books.entryOf(run);
    if (entry) steer(entry.record.id, run, target, random).catch(ignoreIfDown);
  });
}

const extend = onGroup(async (id, { limit }, { world }, random) => {
  const ask = async (ms: number): Promise<number> => {
    limit.ask(ms);
    const answer = await world.scheduler.steering.extend(id, ms, "user");
    if ("refusal" in answer) return answer.possibleMs;
    limit.grant(ms);
    return 0;
  };
  const possibleMs = await ask(random.int(1, 600) * SECOND);
  if (possibleMs > 0) await ask(possibleMs);
});

/** What users do to jobs that they have submitted. */
export const STEERINGS: Readonly<Record<string, Strike>> = {
  "job extended": extend,
  "job cancelled": onGroup((id, run, { world }) => {
    run.cancelled = true;
    return world.scheduler.steering.steer(id, "cancel", "user");
  }),
  "limit edited": oneOf(liveRuns, ({ job, jobs, limit }, _, random) => {
    if (job.limitMs === undefined) return;
    const limitMs = Math.ceil(job.limitMs * random.pick([0.5, 1, 2, 4]));
    limit.edit(limitMs);
    for (const each of jobs) each.editLimit(limitMs);
  }),
};
