import { formatDuration } from "../../core/base/duration.ts";
import { plural } from "../../core/base/plural.ts";
import type { DemandSpec } from "../../core/match/demand.ts";
import { Demand } from "../../core/match/demand.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import { formatAmount } from "../../core/model/amounts.ts";
import { BEYOND_ALL } from "../../core/model/span.ts";
import { lifetimeOf } from "../../core/model/specs.ts";
import { sumCharges } from "../../core/quota/charge.ts";
import type { Placement } from "../../core/timeline/booking.ts";
import { makeOwner, NOTICE_MS } from "../../core/timeline/booking.ts";
import { viewLater } from "../../core/timeline/view.ts";
import type { Denial, HoldRequest, HoldView } from "../ports/capacity.ts";
import type { Hold } from "../reservations/holds.ts";
import { demandOfHold, viewOfHold } from "../reservations/holds.ts";
import { firmOwner } from "../reservations/reservations.ts";
import type { Uses } from "../state/state.ts";
import type { FitParts } from "./fit.ts";
import { fitsOf } from "./fit.ts";
import { amountsOf, specOfShape } from "./shapes.ts";

/** A hold takes its turn after every group, whatever its priority. */
const LAST = makeOwner({ priority: -Infinity, sequence: Infinity, evictable: false, preemptible: false });

type Parts = FitParts & Uses<"holds" | "reservations">;

/** Holds the first shape that fits, within the namespace's limits. */
export function grant(state: Parts, request: HoldRequest): HoldView | Denial {
  const { holds, reservations, tenants, orders, settings, now } = state;
  const { id, namespace, ttlMs } = request;
  const tenant = tenants.supposed(namespace);
  const timeLimitMs = tenant ? tenant.timeLimit(request.timeLimitMs) : request.timeLimitMs;
  const { longestMs, furthestMs, perNamespace } = settings.holds;
  const startAt = Math.max(now, request.startAt ?? now);
  const expiresAt = (request.startAt ?? now) + ttlMs;
  if (ttlMs > longestMs) return tooLong(state);
  if (expiresAt <= now) return deny("terms", "That hold would have expired already.", "startAt");
  if (startAt > now + furthestMs)
    return deny("terms", `A hold must start within ${formatDuration(furthestMs)}.`, "startAt");
  const live = holds.all().filter(({ terms }) => terms.namespace === namespace && terms.cause === "hold");
  if (live.length >= perNamespace)
    return deny("quota", `Namespace ${namespace} may have ${plural(perNamespace, "hold")} at once.`);

  const objection = tenant?.objection(timeLimitMs);
  if (objection) return deny("terms", objection, "timeLimit");
  if (orders.wait) return deny("room", orders.wait.message);

  const owner = makeOwner({ ...LAST, account: tenant });
  const caps = roomToHold(state, live);
  const excesses: (string | undefined)[] = [];
  for (const shape of request.shapes) {
    const asked = specOfShape(state, request, shape, owner);
    const end = expiresAt + (timeLimitMs ?? settings.assumedMs);
    const until = end + (timeLimitMs === undefined ? 0 : (lifetimeOf(shape.roles).graceMs ?? 0));
    const spec = "reason" in asked ? undefined : { ...asked, durationMs: end - startAt, caps };
    // What is in use now says nothing of a later start.
    const barred = shape.quota?.excess;
    const excess =
      (barred?.final || startAt === now ? barred?.message : undefined) ??
      excessOf(state, caps, amountsOf(shape)) ??
      (spec && quotaExcessOf(state, new Demand(spec), startAt));
    excesses.push(excess);
    const found = spec && !excess ? place(state, spec, startAt) : undefined;
    if (!found) continue;
    const hold = {
      shape: shape.name,
      topology: shape.topology,
      timeLimitMs,
      borrows: found.borrows,
      claimedPods: 0,
    };
    const times = { startAt, expiresAt, until, assumed: timeLimitMs === undefined };
    const terms = { id, cause: "hold", namespace, groupId: undefined, ...times, hold } as const;
    // A hold keeps room, and no volume: those are for the pods that claim it.
    const room = found.placement.map(({ pod, node, devices }) => ({
      pod: { ...pod, volumes: undefined },
      node,
      devices,
    }));
    return viewOfHold(reservations.open(terms, firmOwner(tenants.of(namespace)), room, now));
  }
  const [excess] = excesses;
  if (excess && excesses.every(Boolean)) return deny("quota", excess);
  return whyNot(state, request, excesses);
}

/** Clear of every reservation if it can be. Else, if it has a time limit, in a gap before one. */
function place(
  state: Parts,
  spec: DemandSpec,
  from: number,
): { placement: Placement; borrows: boolean } | undefined {
  const { holds, planner, timeline, now } = state;
  const dryRun = planner.dryRun(() => true, now);
  const doubtful =
    from > now
      ? timeline.graph.nodes.filter((node) => [...node.bookings].some(({ assumed }) => assumed))
      : [];
  const avoid = new Set(doubtful.map(({ name }) => name));
  // A hold with no time limit may use a far reservation's room, as its claimant may, but is not itself booked over it.
  const lent = spec.unlimited && spec.durationMs > NOTICE_MS ? [] : [spec];
  for (const tried of [{ ...spec, unlimited: true, longestMs: BEYOND_ALL }, ...lent]) {
    const demand = new Demand({ ...tried, avoid });
    const placement = from > now ? holds.find(demand, from, now) : dryRun.placement(demand);
    if (placement) return { placement, borrows: !tried.unlimited };
  }
  return undefined;
}

/** How much more a namespace may hold, of each resource that has a cap. */
function roomToHold({ settings }: Uses<"settings">, live: readonly Hold[]): Amounts {
  const held = sumCharges(live.flatMap(({ bookings }) => bookings));
  return Object.fromEntries(
    Object.entries(settings.holds.mostHeld).map(([name, most]) => [name, most - (held[name] ?? 0)]),
  );
}

function excessOf({ settings }: Uses<"settings">, caps: Amounts, amounts: Amounts): string | undefined {
  const [name] = Object.entries(caps).find(([name, most]) => (amounts[name] ?? 0) > Math.max(0, most)) ?? [];
  return (
    name &&
    `A namespace may hold at most ${formatAmount(name, settings.holds.mostHeld[name] ?? 0)} of ${name}.`
  );
}

/** Why no flavor is open to a hold, by the namespace's caps or its tenant's quota. */
function quotaExcessOf(state: Parts, demand: Demand, startAt: number): string | undefined {
  const { quotas } = state.planner.matcher;
  const excesses = quotas
    .choices(demand)
    .map(({ amounts }) => excessOf(state, demand.spec.caps ?? {}, amounts));
  return (
    (excesses.every(Boolean) ? excesses[0] : undefined) ?? quotas.excess(demand, state.now, startAt)?.message
  );
}

function whyNot(state: Parts, request: HoldRequest, excesses: readonly (string | undefined)[]): Denial {
  const { namespace, shapes, timeLimitMs, startAt = 0 } = request;
  const advance = startAt > state.now;
  const inquiry = { namespace, shapes, priority: LAST.priority, timeLimitMs };
  const fits = fitsOf(state, inquiry).map((fit, i) => {
    const booked = advance ? fit.fits !== "never" : fit.fits === "now";
    const message =
      excesses[i] ??
      (booked ? "Its room is booked before the hold and its time limit would end." : undefined);
    return message ? { name: fit.name, fits: "later" as const, message } : fit;
  });
  return { ...deny("room", advance ? "No shape fits at that time." : "No shape fits now."), shapes: fits };
}

export function renew(state: Parts, id: string, ttlMs: number): HoldView | Denial | undefined {
  const { holds, reservations, timeline, planner, settings, now } = state;
  const hold = holds.get(id);
  if (!hold) return undefined;
  const { terms, bookings } = hold;
  if (terms.cause !== "hold")
    return deny("terms", "Berth made this hold for a group, and it cannot be renewed.");
  const from = Math.max(now, terms.startAt);
  const expiresAt = from + ttlMs;
  if (expiresAt <= terms.expiresAt) return viewOfHold(hold);
  if (expiresAt > terms.startAt + settings.holds.longestMs) return tooLong(state);
  const until = terms.until + expiresAt - terms.expiresAt;
  const demand = demandOfHold(hold, from);
  const clear = timeline.without(
    bookings,
    () =>
      !hold.owner.account?.excess(planner.matcher.quotas.placed(demand, bookings), now, terms.until, until) &&
      planner.matcher.placer.verify(demand, viewLater(timeline, terms.until, until), bookings),
  );
  if (!clear)
    return deny(
      "room",
      "It cannot be held for longer, since its room or its quota is reserved from then on.",
    );
  reservations.amend(hold, { expiresAt, until });
  return viewOfHold(hold);
}

export function release({ holds, reservations }: Uses<"holds" | "reservations">, id: string): boolean {
  const hold = holds.get(id);
  if (hold) reservations.drop(hold);
  return hold !== undefined;
}

function tooLong({ settings }: Uses<"settings">): Denial {
  return deny(
    "terms",
    `Room is held for ${formatDuration(settings.holds.longestMs)} at most, renewals included.`,
    "ttl",
  );
}

function deny(denied: Denial["denied"], message: string, term?: Denial["term"]): Denial {
  return { denied, message, term };
}
