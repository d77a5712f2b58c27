import type { Group } from "../group.ts";
import type { State } from "../state.ts";

/** A claimant is safe from preemption for as long as its hold would have had the room. */
export function watchShield({ planner, agenda, journal, now }: State, group: Group): void {
  const shielded = group.started && group.shieldedUntil! > now;
  if (group.owner) group.owner.shielded = shielded;
  if (shielded) {
    agenda.addAt(group, group.shieldedUntil!);
    return;
  }
  group.shieldedUntil = undefined;
  journal.saveGroup(group);
  planner.unsettle();
}
