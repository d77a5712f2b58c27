import { formatDuration, LONGEST_DURATION_MS, SECOND } from "../../core/base/duration.ts";
import { sumCharges } from "../../core/quota/charge.ts";
import type { Group } from "../group/group.ts";
import { isActive, isPlaced, type Member } from "../group/member.ts";
import { hasTasks } from "../group/workloads.ts";
import type { NoExtension } from "../ports/steering.ts";
import type { Uses } from "../state/state.ts";
import { obstacleTo, roomOf } from "./extension-room.ts";
import { noticeAt } from "./notice.ts";

// How much longer a group may run.

type Parts = Uses<"timeline" | "planner" | "tenants" | "allocations" | "leases" | "reservations">;

/** One thing that bounds an extension. */
interface Bound {
  readonly mostMs: number;
  readonly cause: string;
}

/** Nothing if the group may have that much more than its limit. */
export function objectionTo(
  state: Parts,
  group: Group,
  limitMs: number,
  ms: number,
): NoExtension | undefined {
  const placed = group.where(isPlaced);
  if (
    group.attempt?.noticeUntil !== undefined ||
    (!hasTasks(group) && placed.some((member) => noticeAt(member) <= state.now))
  )
    return { refusal: "Its pods have had their notice, and are stopping.", possibleMs: 0 };
  const { name, longestTimeLimitMs = LONGEST_DURATION_MS } = state.tenants.of(group.namespace)?.spec ?? {};
  // A pod that was bound later than its gang has a later deadline of Kubernetes' too.
  const slackOf = ({ pod: { activeDeadlineMs = Infinity, boundAt }, placement }: Member): number =>
    boundAt !== undefined && placement?.deadline !== undefined
      ? boundAt + activeDeadlineMs - placement.deadline
      : activeDeadlineMs - limitMs;
  const slackMs = Math.min(
    ...new Set(group.where(isActive).map((member) => Math.round(slackOf(member) / SECOND) * SECOND)),
  );
  const fixed: Bound[] = [
    {
      mostMs: slackMs,
      cause: "Kubernetes itself ends its pods at their activeDeadlineSeconds.",
    },
    {
      mostMs: longestTimeLimitMs - limitMs,
      cause: `The longest limit that ${name ? `tenant ${name}` : "a group"} may have is ${formatDuration(longestTimeLimitMs)}.`,
    },
    ...boundsByBudgets(state, group),
  ];
  const allowedMs = Math.max(0, Math.min(ms, ...fixed.map(({ mostMs }) => mostMs)));
  const bound =
    boundByPromises(state, group, allowedMs) ??
    fixed.find(({ mostMs }) => mostMs < ms && mostMs <= allowedMs);
  if (!bound) return undefined;
  const possibleMs = Math.max(0, bound.mostMs);
  const offer =
    possibleMs > 0
      ? `It can be extended by ${formatDuration(possibleMs)} at most.`
      : "It cannot be extended at all.";
  return { refusal: `${bound.cause} ${offer}`, possibleMs };
}

function boundsByBudgets(state: Parts, group: Group): Bound[] {
  const amounts = sumCharges(roomOf(state, group).keys());
  return (state.tenants.of(group.namespace)?.lineage ?? []).flatMap(({ spec, budget }) =>
    (budget?.resources ?? []).flatMap((resource) => {
      const amount = amounts[resource];
      if (!budget || !amount) return [];
      return {
        mostMs: Math.floor(budget.left(resource) / amount) * SECOND,
        cause: `Tenant ${spec.name} has too little left of its budget for ${resource}.`,
      };
    }),
  );
}

/** Nothing if the group can have all of that time. */
function boundByPromises(state: Parts, group: Group, ms: number): Bound | undefined {
  const room = roomOf(state, group);
  let cause = ms > 0 && room.size > 0 ? obstacleTo(state, room, ms) : undefined;
  if (!cause) return undefined;
  let [fit, misfit] = [0, Math.ceil(ms / SECOND)];
  while (fit + 1 < misfit) {
    const seconds = Math.floor((fit + misfit) / 2);
    const obstacle = obstacleTo(state, room, seconds * SECOND);
    if (obstacle) [misfit, cause] = [seconds, obstacle];
    else fit = seconds;
  }
  return { mostMs: fit * SECOND, cause };
}
