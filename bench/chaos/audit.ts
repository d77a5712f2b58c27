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
  readonly stored: readonly { name: string; made: Date; state: string; attempt: number }[];
  /** The ids that the provider has out, and that the database has. */
  readonly leases: readonly string[];
  readonly logs: string;
  /** When the API server was starting, which refuses everybody until it has read the roles. */
  readonly restarts: readonly (readonly [from: number, to: number])[];
}

export async function remainsOn({
  workload,
  customer,
  desk,
  fleet,
  databaseUrl,
  restarts,
}: Stage): Promise<Remains> {
  const stored = await query(
    databaseUrl,
    "select name, created_at as made, state, attempt from berth.groups",
  );
  const leases = (await query(databaseUrl, "select id from berth.leases")) as { id: string }[];
  return {
    submitted: workload.submitted,
    unfinished: workload.unfinished,
    shown: [...customer.groups],
    stored: stored as Remains["stored"],
    leases: [...desk.leases.keys(), ...leases.map(({ id }) => id)],
    logs: fleet.all.map(({ process }) => process.output).join(""),
    restarts,
  };
}

export function audit({ submitted, unfinished, shown, stored, leases, logs, restarts }: Remains): string[] {
  const names = new Set(stored.map(({ name }) => name));
  const known = new Set(stored.map(({ name, made }) => `${name} ${made.toISOString()}`));
  // One that was sent back keeps its place for 15 minutes, with no pod and no room, even if its Job has gone.
  const live = stored.filter(
    ({ state, attempt }) =>
      state !== "finished" && state !== "cancelled" && (state !== "provisional" || attempt === 1),
  );
  const refusals = [
    ...logs.matchAll(/^\{"level":[45]0,"time":(\d+).*system:serviceaccount:.* cannot .*$/gm),
  ].filter(([, time]) => !restarts.some(([from, to]) => from <= Number(time) && Number(time) <= to));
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
    ...refusals.map(([line]) => `forbidden: ${line}`),
  ];
}

export function auditHeap(beforeBytes: number, afterBytes: number): string[] {
  return afterBytes > beforeBytes * MOST_HEAP_GROWTH
    ? [`heap grew from ${beforeBytes} to ${afterBytes} bytes`]
    : [];
}
