import type { Group } from "../group/group.ts";
import type { Attempt } from "../group/phase.ts";
import type { Uses } from "../state/state.ts";

/** A claimant is safe from preemption for as long as its hold would have had the room. */
export function keepShield(
  { planner, agenda, now }: Uses<"planner" | "agenda">,
  group: Group,
  attempt: Attempt,
): void {
  const { shieldedUntil, owner } = attempt;
  if (shieldedUntil === undefined) return;
  owner.shielded = shieldedUntil > now;
  if (owner.shielded) {
    agenda.addAt(group, shieldedUntil);
    return;
  }
  attempt.shieldedUntil = undefined;
  group.save();
  planner.unsettle();
}
