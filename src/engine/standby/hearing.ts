import type { Group, Member } from "../group.ts";
import { end } from "../life.ts";
import { type ProbeReply, type ProbeReport, progressOf } from "../ports/probe.ts";
import type { State } from "../state.ts";
import { termsOf } from "../terms.ts";
import { producerOf } from "./cast.ts";
import { ruleOn, tasksOf } from "./release.ts";

/** Takes in a probe's report, which may release its gang. */
export function hearProbe(state: State, podUid: string, report: ProbeReport): ProbeReply | undefined {
  const member = state.groups.member(podUid);
  const marks = member?.pod.marks;
  if (!member || !(marks?.shared || marks?.observed)) return undefined;
  const { group, pod } = member;
  const producerExited = pod.exited !== undefined;
  const awaited = member === producerOf(group) && member.seated && !group.standby!.release;
  if (!awaited && !marks.observed) return { done: true, producerExited };

  follow(state, group, report);
  if (awaited) judge(state, member, report);
  // A pod fails, and is made again, only once its probe has ended too.
  const idle = !awaited && report.final === true && group.progress!.outstanding === 0;
  return { done: idle || pod.exited === "failed" || group.standby?.release !== undefined, producerExited };
}

function follow({ journal, agenda, now }: State, group: Group, report: ProbeReport): void {
  const before = group.progress;
  const [first] = report.tasks;
  group.progress = progressOf(report, now);
  if (first && !before?.tasks) journal.note(group, now, "Submitted", `Its first task is ${first.id}.`);
  if (report.problem && before?.problem === undefined)
    journal.note(group, now, "ProbeFailing", report.problem.message);
  journal.show(group);
  agenda.add(group);
}

function judge(state: State, { group, pod }: Member, report: ProbeReport): void {
  const terms = termsOf(group.where(({ dismissed }) => !dismissed));
  const ruling = ruleOn(report, terms.shared!, pod.exited);
  if (ruling.type === "never") end(state, group, "NotReleased", ruling.cause);
  if (ruling.type !== "release") return;
  group.standby = { ...group.standby!, release: { ...tasksOf(report), at: state.now } };
  state.journal.note(group, state.now, "Released", ruling.cause);
}
