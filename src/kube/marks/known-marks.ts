import { BRIEFED } from "./coordination.ts";
import { FLUENCE_BRIEFED } from "./fluence.ts";

export const OURS = "berth.dev/";

const READ_IN_SOME_GANGS = ["observe", "role", "release", "front", "longest-wait", "cancel-tasks"];
const READ_BY_THE_WEBHOOK = ["hook", "probe-image", "record-pythonpath"];
const WRITTEN = [
  "status",
  "fence",
  "interrupted",
  "reminded",
  "autostarted",
  "ended",
  "ends-at",
  "notice-given",
  "submitted-by",
  "excused-pods",
  "notified-pods",
  "hub-job",
  "hub-cluster",
  "hub-claims",
  "hub-dormant",
  "hub-withdrawn",
];
const WRITTEN_PREFIXES = [BRIEFED.attributePrefix, `${OURS}own-`];

/** Berth's marks, beyond those that are looked for on every pod. */
export const OTHER_MARKS = new Set<string>([
  ...[...READ_IN_SOME_GANGS, ...READ_BY_THE_WEBHOOK, ...WRITTEN].map((word) => OURS + word),
  ...Object.values(BRIEFED),
  FLUENCE_BRIEFED.role,
  FLUENCE_BRIEFED.size,
]);

/**
 * The names among the marks of a pod and its owners that mean nothing to Berth.
 * @param sought the marks that were looked for when the pod was read
 */
export function strangeMarks(names: readonly string[], sought: ReadonlySet<string>): string[] {
  const isKnown = (name: string): boolean =>
    sought.has(name) || OTHER_MARKS.has(name) || WRITTEN_PREFIXES.some((prefix) => name.startsWith(prefix));
  return names.filter((name) => !isKnown(name));
}

const MOST_NAMED = 5;

/** Names those that are under Berth's prefix, if there are any. */
export function warningOf(strange: readonly string[]): string | undefined {
  const names = strange.filter((name) => name.startsWith(OURS)).sort();
  if (names.length === 0) return undefined;
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  const [noun, pronoun] = names.length === 1 ? ["mark", "it"] : ["marks", "them"];
  return `Berth does not know the ${noun} ${names.slice(0, MOST_NAMED).join(", ")}${more}, and ignores ${pronoun}.`;
}
