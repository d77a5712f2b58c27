import type { Group } from "../group/group.ts";
import { isActive, isPlaced, type Member } from "../group/member.ts";
import { needsProducer, producerOf, sharedRoleOf, updateStandby } from "../group/producer.ts";
import { isLastReport, ruleOn, tasksOf } from "../group/release.ts";
import { haveConsumersEnded } from "../group/session.ts";
import { hasLiveProbe, rememberTasks } from "../group/tasks.ts";
import { termsOf } from "../group/terms.ts";
import { confirmCancel, hasGivenUp, keepsTasks } from "../lifecycle/cancel-tasks.ts";
import { terminate } from "../lifecycle/stop.ts";
import { queuedPoolOf, sightQueue } from "../pools/probe-sightings.ts";
import type { ClusterPod } from "../ports/cluster.ts";
import type { ProbeReply, ProbeReport } from "../ports/probe.ts";
import { isOutstanding, progressOf } from "../ports/probe.ts";
import type { State, Uses } from "../state/state.ts";

/** Takes in a probe's report, which may release its gang. */
export function receiveReport(state: State, podUid: string, report: ProbeReport): ProbeReply | undefined {
  const { group, member } = state.groups.find(podUid) ?? {};
  if (!group || !member) return undefined;
  const { marks, exited, uid, name } = member.pod;
  const producerExited = exited !== undefined;
  if (marks.observed && !member.terminating) {
    sightQueue(state, group, member, report);
    followProgress(state, group, report);
    // It has no consumers, so nothing may hold up the close of its session.
    const consumersEnded = report.session !== undefined || undefined;
    return { done: hasNothingToFollow(report, exited), producerExited, consumersEnded };
  }
  if (!marks.shared) return undefined;
  if (!isOrWasProducer(group, member)) return { done: true, producerExited };

  state.agenda.add(group);
  const orders = hear(state, group, member, report);
  const { reporter } = group.facts.standby ?? {};
  // The last words of a producer that is leaving must not take the place of its successor's.
  const superseded = reporter && reporter.uid !== uid && reporter.uid === producerOf(group)?.pod.uid;
  // A probe that is dismissed stays for as long as its application can submit.
  const done = orders.done && (producerExited || report.uncancelled !== undefined);
  if (!superseded && (reporter?.uid !== uid || reporter.done !== done))
    updateStandby(group, { reporter: { uid, name, done } });
  return { ...orders, producerExited };
}

/** The next producer may have been chosen by the time that the last one stops. */
function isOrWasProducer(group: Group, member: Member): boolean {
  if (!member.placement) return false;
  return isActive(member)
    ? sharedRoleOf(group, member.pod) === "producer"
    : Boolean(member.pod.marks.shared?.probed);
}

function hear(
  state: State,
  group: Group,
  member: Member,
  report: ProbeReport,
): Omit<ProbeReply, "producerExited"> {
  const { exited } = member.pod;
  const { session, uncancelled } = report;
  const keeps = keepsTasks(group);
  const givenUp = (): boolean => hasGivenUp(state, group, member);
  if (uncancelled && !keeps && givenUp()) confirmCancel(state, group, report.tasks, uncancelled);
  else rememberTasks(group, report.tasks);
  if (isPlaced(member) && !givenUp()) followProducer(state, group, member, report);

  // The report itself may have ended the gang.
  if (givenUp()) {
    if (keeps) return { done: true, keep: true };
    return uncancelled ? { done: true } : { done: false, cancel: true };
  }
  // A pod fails, and is made again, only once its probe has ended too.
  if (exited === "failed") return { done: true, keep: true };
  // It is leaving, and may yet submit.
  if (!isPlaced(member))
    return { done: !hasLiveProbe(group, member) || hasNothingToFollow(report, exited), keep: true };
  if (session === undefined) return { done: !needsProducer(group) };
  const ended = haveConsumersEnded(group, report, state.now);
  return { done: !needsProducer(group) && ended, consumersEnded: ended || undefined };
}

function followProducer(state: State, group: Group, member: Member, report: ProbeReport): void {
  const { session, tasks } = report;
  sightQueue(state, group, member, report);
  followProgress(state, group, report);
  const pool = tasks.length > 0 ? queuedPoolOf(state, group, member)?.spec.name : undefined;
  if (pool && pool !== group.facts.standby?.pool) updateStandby(group, { pool });
  if (session !== group.facts.standby?.session) updateStandby(group, { session });
  if (member === producerOf(group) && needsProducer(group)) judge(state, group, report, member.pod.exited);
}

function hasNothingToFollow({ final, tasks }: ProbeReport, exited: ClusterPod["exited"]): boolean {
  return exited === "failed" || (final === true && !tasks.some(isOutstanding));
}

function followProgress({ agenda, now }: Uses<"agenda">, group: Group, report: ProbeReport): void {
  const before = group.progress;
  const [first] = report.tasks;
  group.progress = progressOf(report, now);
  if (first && !before?.tasks)
    group.note(now, { event: "Submitted", message: `Its first task is ${first.id}.` });
  if (report.problem && before?.problem === undefined)
    group.note(now, { event: "ProbeFailing", message: report.problem.message });
  group.show();
  agenda.add(group);
}

function judge(state: State, group: Group, report: ProbeReport, exited: ClusterPod["exited"]): void {
  const { now } = state;
  const before = group.facts.standby?.release;
  const terms = termsOf(group.where(isActive)).shared ?? {};
  if (!before) {
    const ruling = ruleOn(report, terms, exited);
    if (ruling.type === "never") terminate(state, group, "NotReleased", ruling.cause);
    if (ruling.type !== "release") return;
    group.note(now, { event: "Released", message: ruling.cause });
  }
  const over = isLastReport(report, exited) && !report.tasks.some(isOutstanding);
  const each = before || terms.release === "each" ? (over ? "closed" : "open") : undefined;
  const tasks = tasksOf(report);
  if (!before || each !== before.each || `${tasks.ids}` !== `${before.ids}`)
    updateStandby(group, { release: { ...tasks, at: before?.at ?? now, each } });
}
