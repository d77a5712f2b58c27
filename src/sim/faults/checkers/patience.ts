import type { Entry } from "./books.ts";
import type { Evidence } from "./evidence.ts";

/** As the manual says. */
const REPLACEMENT_MS = 60_000;
/** Berth takes this long to notice that the API server is silent. */
const NOTICE_MS = 5_000;

/** To be called with each line of a group's history: Berth's patience runs only while it can see the cluster. */
export function checkPatience({ books, settings, complain }: Evidence, entry: Entry, message: string): void {
  const late = /^Pod (\S+) did not start on/.exec(message)?.[1];
  if (late === undefined && !message.startsWith("It has lacked a member")) return;
  const pods = [...entry.pods];
  // A gang lacks a member from when it loses one, or is joined by another Job.
  const joiners = pods.filter(({ createdAt }) => createdAt > (entry.placedAt.get(1) ?? Infinity));
  const lacks = [...pods.map(({ endingAt }) => endingAt), ...joiners.map(({ createdAt }) => createdAt)];
  const [since, patienceMs] =
    late === undefined
      ? [lacks, REPLACEMENT_MS]
      : [pods.map(({ name, stay }) => (name === late ? stay?.from : undefined)), settings.startTimeoutMs];
  const earliest = Math.min(...since.filter((time) => time !== undefined));
  const watchedMs = earliest === Infinity ? Infinity : books.watchedMs(earliest);
  if (watchedMs < patienceMs - NOTICE_MS)
    complain(
      "blind-time-is-free",
      `group ${entry.record.id} was watched for only ${watchedMs} ms: ${message}`,
    );
}
