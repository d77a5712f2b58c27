import { type Steps, sortInSteps } from "../../core/base/steps.ts";
import type { Group } from "../group/group.ts";
import { isArray } from "../group/workloads.ts";
import { type GroupPicker, type GroupView, isInLine, type Listing } from "../ports/view.ts";
import type { Uses } from "./state.ts";

const GROUPS_PER_STEP = 64;

type Standing = Pick<GroupView, "id" | "priority" | "sequence">;

/** Cycles may run between its steps. Each group is as it was when its step came, and one that begins meanwhile is left out. */
export function* listingOf(state: Uses<"groups" | "line" | "tenants">, picks: GroupPicker): Steps<Listing> {
  const groups: GroupView[] = [];
  const positions = new Map<number, number>();
  for (const [i, group] of (yield* inOrder(state)).entries()) {
    const { id, namespace, phase, facts } = group;
    if (phase.name === "queued" || (group.attempt && isArray(group) && isInLine(group.view())))
      positions.set(id, positions.size + 1);
    if (phase.name !== "ended" && picks({ id, namespace, name: facts.name, workloads: facts.workloads }))
      groups.push(group.view());
    if ((i + 1) % GROUPS_PER_STEP === 0) yield;
  }
  return { groups, positions };
}

export function inLine(a: Standing, b: Standing): number {
  if (a.sequence !== undefined && b.sequence !== undefined)
    return b.priority - a.priority || a.sequence - b.sequence;
  return Number(a.sequence === undefined) - Number(b.sequence === undefined) || a.id - b.id;
}

function* inOrder({ groups, line, tenants, now }: Uses<"groups" | "line" | "tenants">): Steps<Group[]> {
  const demands = tenants.takeTurns ? line.demands.toArray() : [];
  const standings: (Standing & { readonly group: Group })[] = [];
  for (const group of [...groups.byId.values()]) {
    const { priority, sequence } = group.facts;
    if (standings.push({ group, id: group.id, priority, sequence }) % GROUPS_PER_STEP === 0) yield;
  }
  const sorted = (yield* sortInSteps(standings, inLine)).map(({ group }) => group);
  if (demands.length === 0) return sorted;

  // Those that ask for room change places among themselves, as their tenants take turns.
  const asking = demands.filter(({ group }, i) => group !== demands[i - 1]?.group);
  const turns = tenants.expectedOrder(asking, now);
  const askers = new Set(asking.map(({ group }) => group));
  for (const [i, group] of sorted.entries()) {
    if (askers.has(group)) sorted[i] = turns.next().value?.group ?? group;
    if ((i + 1) % GROUPS_PER_STEP === 0) yield;
  }
  return sorted;
}
