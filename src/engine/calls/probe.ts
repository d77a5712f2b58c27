import type { Group } from "../group/group.ts";
import { isActive, isPlaced } from "../group/member.ts";
import { producerOf, updateStandby } from "../group/producer.ts";
import { ruleOn, tasksOf } from "../group/release.ts";
import { termsOf } from "../group/terms.ts";
import { terminate } from "../lifecycle/stop.ts";
import { sightQueue } from "../pools/probe-sightings.ts";
import type { ClusterPod } from "../ports/cluster.ts";
import type { ProbeReply, ProbeReport, Progress } from "../ports/probe.ts";
import { progressOf } from "../ports/probe.ts";
import type { State, Uses } from "../state/state.ts";

/** Takes in a probe's report, which may release its gang. */
export function receiveReport(state: State, podUid: string, report: ProbeReport): ProbeReply | undefined {
  const { group, member } = state.groups.find(podUid) ?? {};
  const marks = member?.pod.marks;
  if (!group || !member || member.terminating || !(marks?.shared || marks?.observed)) return undefined;
  const { exited } = member.pod;
  const producerExited = exited !== undefined;
  const isReleased = (): boolean => group.facts.standby?.release !== undefined;
  const awaited = member === producerOf(group) && isPlaced(member) && !isReleased();
  if (!awaited && !marks.observed) return { done: true, producerExited };

  sightQueue(state, group, member, report);
  const { outstanding } = followProgress(state, group, report);
  if (awaited) judge(state, group, report, exited);
  // A pod fails, and is made again, only once its probe has ended too.
  const idle = !awaited && report.final === true && outstanding === 0;
  return { done: idle || exited === "failed" || isReleased(), producerExited };
}

function followProgress({ agenda, now }: Uses<"agenda">, group: Group, report: ProbeReport): Progress {
  const before = group.progress;
  const [first] = report.tasks;
  group.progress = progressOf(report, now);
  if (first && !before?.tasks)
    group.note(now, { event: "Submitted", message: `Its first task is ${first.id}.` });
  if (report.problem && before?.problem === undefined)
    group.note(now, { event: "ProbeFailing", message: report.problem.message });
  group.show();
  agenda.add(group);
  return group.progress;
}

function judge(state: State, group: Group, report: ProbeReport, exited: ClusterPod["exited"]): void {
  const { now } = state;
  const ruling = ruleOn(report, termsOf(group.where(isActive)).shared ?? {}, exited);
  if (ruling.type === "never") terminate(state, group, "NotReleased", ruling.cause);
  if (ruling.type !== "release") return;
  updateStandby(group, { release: { ...tasksOf(report), at: now } });
  group.note(now, { event: "Released", message: ruling.cause });
}
