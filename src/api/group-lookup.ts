import type { IncomingHttpHeaders } from "node:http";
import { largest } from "../core/base/collections.ts";
import type { GroupRecord } from "../engine/ports/records.ts";
import type { GroupView, Listing } from "../engine/ports/view.ts";
import { paced } from "../runtime/time-slices.ts";
import type { Permission } from "./access.ts";
import type { Sources } from "./sources.ts";
import { fromArchive, requireReady } from "./sources.ts";

/** No name has a colon, so a path can take either. */
const ID = /^run:(\d{1,15})$/;
export const MOST_SIBLINGS = 100;

/** A group from the archive has only its record. */
export type KnownGroup = GroupRecord & Partial<GroupView>;

interface Sought {
  readonly namespace: string;
  readonly name: string;
  /** Only a run of the workload with this UID. */
  readonly workload?: string;
}

interface Found {
  /** What the name means: one group, or else those of one workload whose pods are not one group. */
  readonly run: KnownGroup[];
  /** The groups of the name's other runs that still go on. */
  readonly rivals: KnownGroup[];
  readonly positions: Listing["positions"];
  readonly by: string;
}

export function publicId(id: number): string {
  return `run:${id}`;
}

/** The two parts of a workload's `Kind/name`. */
export function splitKey(key: string): { kind: string; name: string } {
  const [kind = "", name = ""] = key.split("/");
  return { kind, name };
}

/**
 * The run that a path names: by its id, or else the newest that has this name or a workload of this name. Only
 * `get` finds one that is over.
 */
export async function findRun(
  sources: Sources,
  headers: IncomingHttpHeaders,
  verb: Permission["verb"],
  { namespace, name: key, workload }: Sought,
): Promise<Found> {
  const { access, queue } = sources;
  const check = (name: string) => access.check(headers, { verb, resource: "groups", namespace, name });
  const digits = ID.exec(key)?.[1];
  const id = digits === undefined ? undefined : Number(digits);
  const early = id === undefined ? await check(key) : undefined;
  const { groups, positions } = await paced(
    queue.list(
      (it) => it.namespace === namespace && (it.id === id || it.name === key || Boolean(uidNamed(it, key))),
    ),
  );
  requireReady(queue);
  // A run that is being stopped can be looked at, but is not what an order means.
  const stopping = ({ outcome }: GroupView): number => Number(verb !== "get" && outcome !== undefined);
  const isWanted = ({ workloads }: GroupRecord): boolean =>
    workload === undefined || Object.values(workloads).some(({ uid }) => uid === workload);
  const live = groups
    .filter(isWanted)
    .sort(
      (a, b) => stopping(a) - stopping(b) || Number(b.name === key) - Number(a.name === key) || b.id - a.id,
    );

  const runOf = (group: GroupRecord): string | number => uidNamed(group, key) ?? group.id;
  const complete = verb !== "get" || (live.length > 0 && id !== undefined);
  const filter = id === undefined ? { knownAs: key, limit: MOST_SIBLINGS } : { id, limit: 1 };
  // A run that is newer than a live one has ended since that one was made.
  const since = live[0]?.name === key ? live[0].createdAt : undefined;
  const past = complete ? [] : await fromArchive(sources, (it) => it.ended({ namespace, since, ...filter }));
  const ended = past.filter(isWanted);
  // One that ended while the archive was read is in both.
  const all = [...live.filter((group) => !ended.some(({ id }) => id === group.id)), ...ended];
  const newest = largest(ended, ({ id }) => id) ?? 0;
  const first = live[0] && live[0].id > newest ? live[0] : all.find(({ id }) => id === newest);
  const run = all.filter((group) => first && runOf(group) === runOf(first));
  const rivals = live.filter((group) => first && !group.outcome && runOf(group) !== runOf(first));

  // Access is granted by name, and the right to one workload's name is none to a gang that it is a part of.
  const gangs = run.filter(({ name, lone }) => early !== undefined && !lone && name !== key);
  await Promise.all(Array.from(new Set(gangs.map(({ name }) => name)), check));
  return { run, rivals, positions, by: early ?? (await check(first?.name ?? key)) };
}

function uidNamed({ workloads }: Pick<GroupRecord, "workloads">, name: string): string | undefined {
  return Object.entries(workloads).find(([key]) => splitKey(key).name === name)?.[1].uid;
}
