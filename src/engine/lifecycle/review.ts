import { PREEMPTING } from "../../core/queue/pass.ts";
import { keptUntil } from "../group/ending.ts";
import type { Group } from "../group/group.ts";
import type { State } from "../state/state.ts";
import { assemble } from "./assemble.ts";
import { awaitCancel } from "./cancel-tasks.ts";
import { resumeIfDue } from "./delegate.ts";
import { candidateOf, rosterOf } from "./demands.ts";
import { followDependencies } from "./dependencies.ts";
import { dispatch } from "./dispatch.ts";
import { followEachTask } from "./each-task.ts";
import { followLimitEdit } from "./extend.ts";
import { enforceLongestWait } from "./longest-wait.ts";
import { awaitCheckpoint } from "./notice.ts";
import { awaitMissing } from "./replacement.ts";
import { requestRoom } from "./request.ts";
import { keepShield, setEvictionTerms } from "./shield.ts";
import { keepSpares, takeSpares } from "./spares.ts";
import { watchStages } from "./stages.ts";
import { superviseStandby } from "./standby.ts";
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
  state.groups.drawBacklog(group);
  if (group.members.size === 0) {
    const until = keptUntil(group) ?? now;
    if (until <= now) {
      close(state, group);
      return;
    }
    agenda.addAt(group, until);
  }
  if (!group.over) advance(state, group);
  if (group.over) awaitCancel(state, group);
  if (group.attempt) setEvictionTerms(state, group, group.attempt);
  dispatch(state, group);
  state.dependants.noteGroup(group);
}

/** A step that ends or undoes the attempt has the group reviewed again, so the later steps are left out. */
function advance(state: State, group: Group): void {
  const { attempt } = group;
  const tries = group.facts.attempt;
  const unchanged = (): boolean => group.attempt === attempt && group.facts.attempt === tries && !group.over;
  if (attempt) keepShield(state, group, attempt);
  // An edit is judged beside the reservations, which come back only at the end of a restart.
  if (group.request.limitEdited && !(attempt && state.restoring)) followLimitEdit(state, group);
  if (attempt && !group.request.limitEdited) enforceTimeLimits(state, group, attempt);
  if (attempt && unchanged() && awaitCheckpoint(state, group, attempt)) return;
  if (attempt && unchanged()) watchStartup(state, group);
  if (unchanged()) followEachTask(state, group);
  if (!unchanged()) return;

  const roster = rosterOf(state, group);
  const { terms, members } = roster;
  if (!attempt) assemble(state, roster);
  else if (group.onStandby) superviseStandby(state, group, attempt, terms, members);
  else supervise(state, roster, attempt);
  if (attempt && !group.onStandby) {
    keepSpares(state, roster);
    if (takeSpares(state, roster, attempt)) {
      state.line.ask(group, [], PREEMPTING);
      state.incomplete.delete(group);
      return;
    }
  }
  if (!attempt && unchanged()) followDependencies(state, roster);
  if (unchanged()) watchStages(state, roster);
  if (!unchanged()) return;

  const candidate = candidateOf(roster);
  requestRoom(state, candidate);
  resumeIfDue(state, candidate);
  if (attempt && !group.onStandby) awaitMissing(state, candidate, attempt);
  if (unchanged()) enforceLongestWait(state, group, terms);
}
