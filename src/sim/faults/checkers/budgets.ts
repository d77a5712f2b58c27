import type { Amounts, Sums } from "./amounts.ts";
import { add, excess, onFlavors, plainOf } from "./amounts.ts";
import { amountsIn } from "./books.ts";
import type { Evidence, Tenant } from "./evidence.ts";
import { billableMs } from "./hours.ts";
import type { Run } from "./run.ts";
import { lineageOf } from "./tenants.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/**
 * Once nothing more happens: on no day has a tenant used more than its budget. A pod counts until its grace period
 * is over. Only a fault keeps it for longer.
 */
export function checkBudgets(evidence: Evidence): void {
  const { witness, complain } = evidence;
  const spent = new Map<string, Sums>();
  for (const pod of witness.pods.values()) {
    const { stay, endingAt = Infinity, endsAt = Infinity, requests, run } = pod;
    if (!stay) continue;
    const until = Math.min(
      Math.min(endingAt, endsAt) + (run.job.stopMs ?? 0),
      stay.from + billableMs(evidence, pod)[0],
    );
    for (const { name, budget } of lineageOf(evidence, run)) {
      for (let day = Math.floor(stay.from / DAY_MS); budget && day * DAY_MS < until; day++) {
        const ms = Math.min(until, (day + 1) * DAY_MS) - Math.max(stay.from, day * DAY_MS);
        const sums = add(
          spent.get(`${name} ${day}`) ?? {},
          onFlavors(requests, stay.flavor),
          Math.max(0, ms) / HOUR_MS,
        );
        spent.set(`${name} ${day}`, sums);
        const resource = excess(sums, add({}, budget, 1 + 1e-6));
        if (resource)
          complain(
            "tenant-budget",
            `tenant ${name} has used ${sums[resource]} hours of ${resource}, past its budget of ${budget[resource]}`,
          );
      }
    }
  }
}

/** Every budget above the run has long had room for these amounts over its whole limit, on any flavor. */
export function isAffordable(evidence: Evidence, run: Run, wanted: Amounts): boolean {
  return lineageOf(evidence, run).every((tenant) => {
    const hours = Object.entries(tenant.budget ?? {}).filter(([resource]) => wanted[plainOf(resource)]);
    return hours.every(([resource, most]) => {
      const producer = run.job.shared ? (run.job.pods[0]?.requests[plainOf(resource)] ?? 0) : 0;
      const ownMs =
        (wanted[plainOf(resource)] ?? 0) * longestStayMs(run) +
        producer * evidence.settings.standby.longestWaitMs;
      return ownMs + mostCommittedMs(evidence, tenant, plainOf(resource), run) <= most * HOUR_MS;
    });
  });
}

function longestStayMs({ limit, job }: Run): number {
  return limit.longestMs + (job.stopMs ?? 0);
}

/** Amounts times milliseconds: the most that Berth can lately have counted against a budget, beside one run's own promise. */
function mostCommittedMs(evidence: Evidence, { namespaces }: Tenant, resource: string, asker: Run): number {
  const { witness, books, settings, lagMs, settleMs } = evidence;
  const since = witness.now() - settleMs;
  const dayBegan = Math.floor(since / DAY_MS) * DAY_MS;
  let total = 0;
  const count = (amount: number | undefined, from: number, until: number): void => {
    if (amount) total += amount * Math.max(0, until - Math.max(from, dayBegan));
  };
  for (const { run, requests, placedAt, stay, removedAt, produces } of witness.pods.values()) {
    if (placedAt === undefined || !namespaces.includes(run.job.namespace)) continue;
    const goneAt = stay ? stay.until : removedAt;
    const settled = goneAt !== undefined && goneAt < since;
    count(
      requests[resource],
      placedAt,
      settled
        ? goneAt + lagMs
        : witness.now() + lagMs + longestStayMs(run) + (produces ? settings.standby.longestWaitMs : 0),
    );
  }
  for (const { record, spared } of books.entries.values())
    if (namespaces.includes(record.namespace)) total += (spared[resource] ?? 0) * 1000;
  const own = books.entryOf(asker)?.record.id;
  for (const reservation of books.reservations.values()) {
    const { namespace, groupId, cause, startAt, until } = reservation;
    if (!namespaces.includes(namespace) || (cause === "line" && groupId === own && !asker.waves)) continue;
    const limitMs = books.entries.get(groupId ?? 0)?.record.timeLimitMs ?? settings.assumedMs;
    count(amountsIn(reservation)[resource], startAt, until < Infinity ? until : startAt + limitMs + settleMs);
  }
  return total;
}
