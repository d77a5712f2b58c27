import type { GroupRecord, Outcome } from "../ports/records.ts";

type Parts = Pick<GroupRecord, "workloads">;

/** What the workloads that answer for a group have said so far. One failure fails it. */
export function verdictOf({ workloads }: Parts): Outcome | undefined {
  const verdicts = Object.values(workloads).flatMap(({ owns, outcome }) => (owns && outcome) || []);
  return (["Failed", "Deleted", "Succeeded"] as const).find((verdict) => verdicts.includes(verdict));
}

/** The verdict of a group whose work is over, and whose workloads leave their pods running. */
export function lingeringVerdictOf(facts: Parts): Outcome | undefined {
  const parts = Object.values(facts.workloads);
  const lingers = parts.some(({ leavesPods, outcome }) => leavesPods && outcome !== "Deleted");
  return lingers && parts.every(({ outcome }) => outcome) ? verdictOf(facts) : undefined;
}
