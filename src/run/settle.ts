import { posix } from "node:path";
import { formatDuration } from "../core/base/duration.ts";
import type { Reading, Request, Settings } from "./request/request.ts";
import { LONGEST_NAME } from "./request/values.ts";

/** EX_TEMPFAIL, from sysexits.h. */
const TRY_AGAIN = 75;
const SUFFIX_LENGTH = 5;

/** The bounds of a request's id. With an array's position added, it still fits in 31 bits. */
export const IDS = [100_000_000, 2_000_000_000] as const;

/**
 * Lays the flags over what was read, and checks that the whole makes sense.
 * @param source the file or the program, after which a job with no title is named
 */
export function settle(
  { settings: read, program, title, places }: Reading,
  flags: Settings,
  source: string,
  id: number,
): Request {
  const stated: Settings = Object.fromEntries(Object.entries(flags).filter(([, it]) => it !== undefined));
  const settings = { ...read, ...stated, env: { ...read.env, ...flags.env } };
  const { image, nodes = 1, noticeMs } = settings;
  if (!image) throw new Error("say which image to run in, with --image or BERTH_RUN_IMAGE");
  const [key, conflict] = conflictIn(settings) ?? [];
  if (key) throw new Error(key in stated || !places?.has(key) ? conflict : `${places.get(key)}: ${conflict}`);

  const base = slugOf(flags.name ?? title ?? posix.parse(source).name);
  const uniqueName = `${base}-${id.toString(36).slice(-SUFFIX_LENGTH)}`;
  const name = flags.name ?? (title ? base : uniqueName);
  return {
    ...settings,
    name,
    groupName: name,
    uniqueName,
    id,
    image,
    nodes,
    program,
    requeueOnExit: settings.requeueOnExit ?? (noticeMs && !settings.noRequeue ? [TRY_AGAIN] : undefined),
  };
}

/** A setting that the others rule out, and why. */
function conflictIn(settings: Settings): [keyof Settings, string] | undefined {
  const { array, nodes = 1, timeMs, minTimeMs, noticeMs } = settings;
  if (array && nodes > 1)
    return ["array", `each task of an array is one pod, so it cannot have ${nodes} nodes`];
  if (array && settings.spares)
    return ["spares", "spares are for a gang, and the tasks of an array start one by one"];
  if (minTimeMs && !timeMs) return ["minTimeMs", "a least time needs a time limit too, so add --time"];
  if (minTimeMs && timeMs && minTimeMs > timeMs)
    return ["minTimeMs", `the least time is longer than the time limit of ${formatDuration(timeMs)}`];
  const shortest = minTimeMs ?? timeMs;
  if (noticeMs && shortest && noticeMs >= shortest)
    return [
      "noticeMs",
      `a notice of ${formatDuration(noticeMs)} leaves no time to run within ${formatDuration(shortest)}`,
    ];
  return undefined;
}

/** A name that a Job and a Service can have, with room for a suffix. */
function slugOf(text: string): string {
  const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const slug = (/^[a-z]/.test(words[0] ?? "") ? words : ["job", ...words]).join("-");
  return slug.slice(0, LONGEST_NAME - SUFFIX_LENGTH - 1).replace(/-$/, "");
}
