import type { Complain } from "./findings.ts";

/** A pod that was bound, evicted or deleted. */
export interface Decision {
  readonly at: number;
  readonly what: string;
}

/** Compares two plays of one seed, of which the second had instant restarts. The order within an instant is free. */
export function checkTwins(
  steady: readonly Decision[],
  restarted: readonly Decision[],
  restartsAt: readonly number[],
  complain: Complain,
): void {
  const [a, b] = [inOrder(steady), inOrder(restarted)];
  for (let i = 0; i < Math.max(a.length, b.length); i++) {
    if (a[i]?.at === b[i]?.at && a[i]?.what === b[i]?.what) continue;
    const at = Math.min(a[i]?.at ?? Infinity, b[i]?.at ?? Infinity);
    const restart = `after a restart at ${restartsAt.findLast((time) => time <= at)} ms`;
    complain("restart-changes-nothing", `${restart}, ${tell(b[i])}; without it, ${tell(a[i])}`);
    return;
  }
}

function inOrder(decisions: readonly Decision[]): Decision[] {
  return decisions.toSorted((a, b) => a.at - b.at || Number(a.what > b.what) - Number(a.what < b.what));
}

function tell(decision: Decision | undefined): string {
  return decision ? `${decision.what} at ${decision.at} ms` : "nothing more happens";
}
