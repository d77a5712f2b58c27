import type { V1Job, V1Pod } from "@kubernetes/client-node";
import { query } from "../../test/support/postgres.ts";
import type { Stage } from "./stage.ts";

/** The heap grows a little for good as more code is compiled. */
const MOST_HEAP_GROWTH = 1.15;

/** What is left when every gang has had its time. */
export interface Remains {
  readonly submitted: readonly string[];
  readonly unfinished: readonly string[];
  /** Groups as the event stream showed them, and as they are stored: a name and when it was made. */
  readonly shown: readonly string[];
  readonly stored: readonly { name: string; made: Date; state: string }[];
  /** The ids that the provider has out, and that the database has. */
  readonly leases: readonly string[];
  readonly logs: string;
}

export async function remainsOn({ workload, customer, desk, fleet, databaseUrl }: Stage): Promise<Remains> {
  const stored = await query(databaseUrl, "select name, created_at as made, state from berth.groups");
  const leases = (await query(databaseUrl, "select id from berth.leases")) as { id: string }[];
  return {
    submitted: workload.submitted,
    unfinished: workload.unfinished,
    shown: [...customer.groups],
    stored: stored as Remains["stored"],
    leases: [...desk.leases.keys(), ...leases.map(({ id }) => id)],
    logs: fleet.all.map(({ process }) => process.output).join(""),
  };
}

export function audit({ submitted, unfinished, shown, stored, leases, logs }: Remains): string[] {
  const names = new Set(stored.map(({ name }) => name));
  const known = new Set(stored.map(({ name, made }) => `${name} ${made.toISOString()}`));
  const live = stored.filter(({ state }) => state !== "finished" && state !== "cancelled");
  return [
    ...unfinished.map((name) => `never completed: ${name}`),
    ...submitted.filter((name) => !names.has(name)).map((name) => `never recorded: ${name}`),
    ...shown.filter((group) => !known.has(group)).map((group) => `lost group: ${group}`),
    ...live.map(({ name, state }) => `left ${state}: ${name}`),
    ...leases.map((id) => `leaked lease: ${id}`),
    // A cycle that throws is handled like a crash, which would hide it.
    ...new Set(
      logs.match(/"type":"(Type|Reference|Range)Error","message":"[^"]*"/g)?.map((it) => `bug: ${it}`),
    ),
    ...(logs.match(/^.*system:serviceaccount:.* cannot .*$/gm) ?? []).map((line) => `forbidden: ${line}`),
  ];
}

export function auditHeap(beforeBytes: number, afterBytes: number): string[] {
  return afterBytes > beforeBytes * MOST_HEAP_GROWTH
    ? [`heap grew from ${beforeBytes} to ${afterBytes} bytes`]
    : [];
}

/** Each of the pods `before` must be among those `after`, and neither ended nor on its way out. */
export function auditSurvivors(trouble: string, before: readonly V1Pod[], after: readonly V1Pod[]): string[] {
  const live = after.filter(
    ({ metadata, status }) => !metadata?.deletionTimestamp && status?.phase !== "Failed",
  );
  return before
    .filter((pod) => !live.some(({ metadata }) => metadata?.uid === pod.metadata?.uid))
    .map(({ metadata }) => `evicted for ${trouble}: ${metadata?.name}`);
}

/** A Job with a `backoffLimit` of 0, as it is while the gang that has preempted it runs. */
export function auditVictim({ metadata, spec, status }: V1Job): string[] {
  const failures = (status?.failed ?? 0) + (status?.uncountedTerminatedPods?.failed?.length ?? 0);
  // The controller may not have seen the suspension yet. Once it has and Berth has lifted it, the condition stays.
  const wasSuspended = spec?.suspend || status?.conditions?.some(({ type }) => type === "Suspended");
  return [
    ...(spec?.backoffLimit === 0 ? [] : [`backoffLimit changed: ${metadata?.name}`]),
    ...(wasSuspended ? [] : [`preempted and not suspended: ${metadata?.name}`]),
    ...(failures > 0 ? [`preemption counted as failure: ${metadata?.name}`] : []),
  ];
}
