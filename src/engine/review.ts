import { formatDuration } from "../core/base/duration.ts";
import { sumAmounts } from "../core/model/amounts.ts";
import { type Wait, waitFor } from "../core/model/reasons.ts";
import { ask, firstObstacle, obstacleOf } from "./asking.ts";
import { dispatch } from "./dispatch.ts";
import type { Group, Member } from "./group.ts";
import { watchShield } from "./holds/shield.ts";
import { close, end, enqueue } from "./life.ts";
import { mend } from "./mend.ts";
import { resourceOf } from "./outside/pool.ts";
import { unitsOf } from "./outside/wants.ts";
import { withOwners } from "./owners.ts";
import { watchStart } from "./setbacks.ts";
import { nominate, sizeOf } from "./standby/cast.ts";
import { linger } from "./standby/linger.ts";
import { askForProducer, outliveProducer, standBy, watchWait } from "./standby/standby.ts";
import { NO_PRODUCER } from "./standby/wording.ts";
import type { State } from "./state.ts";
import { type Terms, termsIn } from "./terms.ts";

/** Looks at a group that something has happened to, and takes it on to where it should be. */
export function review(state: State, group: Group): void {
  const { now, agenda } = state;
  if (group.endedAt !== undefined) return;
  if (group.standby) linger(state, group);
  if (group.members.size === 0 && (group.expectedUntil ?? now) <= now) {
    close(state, group);
    return;
  }
  if (group.outcome === undefined && group.emptiedAt === undefined) advance(state, group);
  dispatch(state, group);
  if (group.expectedUntil !== undefined && group.expectedUntil > now)
    agenda.addAt(group, group.expectedUntil);
}

function advance(state: State, group: Group): void {
  if ((group.deadline ?? Infinity) <= state.now) {
    end(state, group, "TimeLimit", `Passed its time limit of ${formatDuration(group.timeLimitMs!)}.`);
    return;
  }
  if (group.shieldedUntil !== undefined) watchShield(state, group);
  if (group.started) watchStart(state, group);
  if (group.standingBy) standBy(state, group);
  else if (group.started) mend(state, group);
  else assemble(state, group);
  if (group.standby && group.outcome === undefined) watchWait(state, group);
}

/** A group that has not started is in line while it is whole, and asks for room while nothing holds it back. */
function assemble(state: State, group: Group): void {
  const { journal, now } = state;
  const present = group.where(({ waiting }) => waiting);
  const own = termsIn(state, group, present);
  const terms = own.shared ? own : withOwners(journal, group, own, (group.expectedUntil ?? now) > now);
  const producer = nominate(group, terms, present, now);
  if (present.length > 0) restate(state, group, terms, present);

  const { size } = group;
  const whole = size !== undefined && terms.fault === undefined && present.length >= size;
  if (whole && group.state !== "queued") enqueue(state, group);
  if (!whole && group.state !== "provisional") {
    group.state = "provisional";
    journal.saveGroup(group);
  }

  if (whole && group.standby && !producer) outliveProducer(state, group, terms, present);
  if (group.outcome !== undefined) return;

  const obstacle = whole
    ? (suspension(state, group) ?? backingOff(state, group))
    : whyNotWhole(group, terms, present);
  const ready = obstacle ? [] : present.filter((member) => !obstacleOf(member, now));
  if (producer && ready.includes(producer) && ready.length >= size!) {
    askForProducer(
      state,
      group,
      terms,
      producer,
      ready.filter((some) => some !== producer).slice(0, size! - 1),
    );
    return;
  }
  const headless = group.standby !== undefined && !group.standby.release;
  const sets = ready.length >= (size ?? Infinity) && !headless ? [ready.slice(0, size)] : [];
  ask(
    state,
    group,
    terms,
    sets,
    obstacle ?? firstObstacle(present, now) ?? (headless ? NO_PRODUCER : undefined),
  );
}

function suspension({ orders }: State, { suspendedBy }: Group): Wait | undefined {
  return suspendedBy === undefined
    ? orders.wait
    : waitFor("Suspended", `It was suspended by ${suspendedBy}.`);
}

function backingOff({ agenda, now }: State, group: Group): Wait | undefined {
  if (group.setback && group.setback.meekUntil > now) agenda.addAt(group, group.setback.meekUntil);
  if (!group.setback || group.setback.retryAt <= now) return undefined;
  agenda.addAt(group, group.setback.retryAt);
  return waitFor(
    "BackingOff",
    `Attempt ${group.attempt - 1} failed, and it will be tried again. ${group.setback.cause}`,
  );
}

/** Until it starts, a group is whatever its members now say. */
function restate({ journal }: State, group: Group, terms: Terms, present: readonly Member[]): void {
  const size = sizeOf(group, terms, present);
  const { priority, timeLimitMs } = terms;
  if (size !== group.size || priority !== group.priority || timeLimitMs !== group.timeLimitMs)
    journal.saveGroup(group);
  group.size = size;
  group.priority = priority;
  group.timeLimitMs = timeLimitMs;
  const gang = present.slice(0, size).map(({ pod }) => pod);
  const pools = Object.entries(terms.pools ? unitsOf(group, terms, gang) : {}).map(([type, units]) => ({
    [resourceOf(type)]: units,
  }));
  group.requests = sumAmounts([...gang.map(({ role }) => role.requests), ...pools]);
}

function whyNotWhole({ size, attempt }: Group, { fault }: Terms, present: readonly Member[]): Wait {
  if (fault) return waitFor("InvalidGroup", fault);
  if (size === undefined) {
    const advice = "Set berth.dev/group-size, or run its pods from a Job, StatefulSet or ReplicaSet.";
    return waitFor("InvalidGroup", `The group has no size. ${advice}`);
  }
  const again = attempt > 1 ? " It keeps its place in line while its pods are made again." : "";
  return waitFor("WaitingForPods", `${present.length} of ${size} pods exist.${again}`);
}
