import type { Group } from "./schemas.ts";

/** Such as `64 done, 32 running, 104 waiting`. The command line and the dashboard say it alike. */
export function formatTaskCounts({ done, failed, running, waiting }: NonNullable<Group["tasks"]>): string {
  const others = Object.entries({ failed, running, waiting }).filter(([, count]) => count > 0);
  return [`${done} done`, ...others.map(([state, count]) => `${count} ${state}`)].join(", ");
}
