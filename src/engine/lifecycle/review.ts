import { keptUntil } from "../group/ending.ts";
import type { Group } from "../group/group.ts";
import { isActive } from "../group/member.ts";
import { termsOf } from "../group/terms.ts";
import type { State } from "../state/state.ts";
import { assemble } from "./assemble.ts";
import { candidateOf } from "./demands.ts";
import { dispatch } from "./dispatch.ts";
import { awaitMissing } from "./replacement.ts";
import { requestRoom } from "./request.ts";
import { keepShield } from "./shield.ts";
import { enforceLongestWait, superviseStandby } from "./standby.ts";
import { watchStartup } from "./startup.ts";
import { close } from "./stop.ts";
import { supervise } from "./supervise.ts";
import { enforceTimeLimits } from "./time-limit.ts";

/**
 * Looks at a group that something has happened to, and takes it on to where it should be.
 * Looking twice does nothing twice.
 */
export function review(state: State, group: Group): void {
  const { agenda, now } = state;
  if (group.phase.name === "ended") return;
  if (group.members.size === 0) {
    const until = keptUntil(group) ?? now;
    if (until <= now) {
      close(state, group);
      return;
    }
    agenda.addAt(group, until);
  }
  if (!group.over) advance(state, group);
  dispatch(state, group);
}

/** A step that ends or undoes the attempt has the group reviewed again, so the later steps are left out. */
function advance(state: State, group: Group): void {
  const { attempt } = group;
  const unchanged = (): boolean => group.attempt === attempt && !group.over;
  if (attempt) keepShield(state, group, attempt);
  if (attempt) enforceTimeLimits(state, group, attempt);
  if (attempt && unchanged()) watchStartup(state, group);
  if (!unchanged()) return;

  const members = group.where(isActive);
  const terms = termsOf(members, state.tenants.of(group.namespace));
  if (!attempt) assemble(state, group, terms, members);
  else if (group.onStandby) superviseStandby(state, group, attempt, terms, members);
  else supervise(state, group, attempt, terms, members);
  if (!unchanged()) return;

  const candidate = candidateOf(group, terms, members);
  requestRoom(state, candidate);
  if (attempt && !group.onStandby) awaitMissing(state, candidate, attempt);
  if (unchanged()) enforceLongestWait(state, group, terms);
}
