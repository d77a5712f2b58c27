import { SECOND } from "../../core/base/duration.ts";
import type { EffectResult, WorkloadEffect } from "../effects/effect.ts";
import { setPart } from "../group/workloads.ts";
import type { State } from "../state/state.ts";
import { membersOf } from "./delegate.ts";
import { failStart, terminate } from "./stop.ts";

/** Takes in what came of telling a workload to suspend, start or end. */
export function applyWorkloadResult(
  state: State,
  effect: WorkloadEffect,
  outcome: EffectResult["outcome"],
): void {
  const { groups, agenda, now } = state;
  const group = effect.type === "resume" ? undefined : groups.of(effect);
  if (!group) return;
  const { workload } = effect;
  const { request } = group;
  const part = group.facts.workloads[workload.key];
  const done = outcome.result === "done";
  const refusal = outcome.result === "refused" && !group.over ? outcome.cause : undefined;
  // One that has been resumed is not told again before it has been seen to change.
  if (!(effect.type === "autostart" && done)) request.told?.delete(workload.uid);

  if (effect.type === "autostart") {
    const message = `${workload.key} could not be resumed (${refusal}).`;
    if (refusal && !group.attempt) failStart(state, group, { reason: "NotResumed", message });
    return;
  }
  if (effect.type === "suspend" && part?.stranded) {
    if (outcome.result !== "unknown") setPart(group, workload.key, { ...part, stranded: undefined });
    if (refusal)
      terminate(state, group, "Interrupted", `It cannot run again without a suspension, and ${refusal}.`);
    agenda.addAt(group, now + SECOND);
    return;
  }
  if (effect.type === "suspend" && (done || part?.ending)) return;
  if (part && effect.type === "end") {
    const shown = part.outcome || part.suspended;
    setPart(group, workload.key, {
      ...part,
      ending: done && !shown ? { ...effect.cause, toldAt: now } : undefined,
    });
  }
  // Berth goes on to remove the pods itself.
  for (const member of membersOf(group, workload)) member.delegatedUntil &&= now;
  agenda.add(group);
}
