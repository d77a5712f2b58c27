import type { Outcome, WorkloadRecord } from "../ports/records.ts";

interface Parts {
  readonly parts: readonly WorkloadRecord[];
}

/** What the workloads that answer for a group have said so far. One failure fails it. */
export function verdictOf({ parts }: Parts): Outcome | undefined {
  const verdicts = parts.flatMap(({ owns, outcome }) => (owns && outcome) || []);
  return (["Failed", "Deleted", "Succeeded"] as const).find((verdict) => verdicts.includes(verdict));
}

/** The verdict of a group whose work is over, and whose workloads leave their pods running. */
export function lingeringVerdictOf({ parts }: Parts): Outcome | undefined {
  const lingers = parts.some(({ leavesPods, outcome }) => leavesPods && outcome !== "Deleted");
  return lingers && parts.every(({ outcome }) => outcome) ? verdictOf({ parts }) : undefined;
}
