import { groupBy } from "../../core/base/collections.ts";
import { plural } from "../../core/base/plural.ts";
import type { Decision, Verdict } from "../schemas.ts";
import type { Candidate, Choice } from "../selection/select.ts";

const REASONS_TO_NAME = 3;

export function decisionOf({ winner, verdicts }: Choice<Candidate>, now: number): Decision {
  return {
    at: new Date(now).toISOString(),
    cluster: winner?.cluster.name ?? null,
    shape: winner?.need?.name ?? null,
    rule: winner ? winner.rule + 1 : null,
    algorithm: winner?.algorithm ?? null,
    verdicts,
  };
}

/** The commonest reasons why nobody won. */
export function whyNone({ verdicts }: Decision): string {
  if (verdicts.length === 0) return "No cluster is registered.";
  // Each misfit has a long sentence with counts of its own.
  const brief = verdicts.filter(({ outcome }) => outcome === "unfit").length > 1;
  const reasonOf = ({ outcome, message = "" }: Verdict): string =>
    brief && outcome === "unfit" ? "it could never run there" : message.replace(/\.$/, "");
  const reasons = [...groupBy(verdicts, reasonOf)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([why, same]) => `${same.length > 1 ? plural(same.length, "cluster") : same[0]!.cluster}: ${why}`);
  const rest = reasons.length > REASONS_TO_NAME ? "; and others" : "";
  return `No cluster can take it now (${reasons.slice(0, REASONS_TO_NAME).join("; ")}${rest}).`;
}
