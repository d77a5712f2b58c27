import type { z } from "zod";

/** One line for what a schema found wrong, each fault after its path. */
export function describeFaults(issues: readonly z.core.$ZodIssue[], ...root: string[]): string {
  const describe = (issue: z.core.$ZodIssue): string => {
    // Zod says only that a record's key is invalid, and keeps the reason inside.
    const { message } = (issue.code === "invalid_key" && issue.issues[0]) || issue;
    return [[...root, ...issue.path].join("."), message].filter(Boolean).join(": ");
  };
  return issues.map(describe).join("; ");
}
