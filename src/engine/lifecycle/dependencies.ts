import { isMet, whyNever } from "../gates/dependencies.ts";
import type { DependencyRecord } from "../ports/records.ts";
import type { State } from "../state/state.ts";
import { runOf } from "./awaited-runs.ts";
import type { Roster } from "./demands.ts";
import { dependencyGate } from "./dependency-wait.ts";
import { terminate } from "./stop.ts";

/** For a group that has not started: ties each name to a run, and opens the gate or ends the group as those runs end. */
export function followDependencies(state: State, { group, terms, members, unmade }: Roster): void {
  const { dependants } = state;
  const { after: before = [] } = group.facts;
  const stated = members.length + unmade.length > 0 ? terms.after : before;
  if (stated.length + before.length === 0) return;
  const records = stated.map(
    ({ name, on }): DependencyRecord =>
      before.find((some) => some.name === name && some.on === on) ?? { name, on },
  );
  dependants.await(group, namesAwaited(records));
  const found = records.map((record) => ({
    record,
    run: record.met ? undefined : runOf(state, group, record),
  }));
  const after = found.map(({ record, run }) =>
    run ? { ...record, run: run.key, met: isMet(record, run) } : record,
  );
  if (JSON.stringify(after) !== JSON.stringify(before)) group.update({ after });
  dependants.await(group, namesAwaited(after));
  const unmet = found.filter((_, i) => !after[i]?.met);
  const lost = unmet.find(({ run }) => run?.outcome);
  if (lost?.run?.outcome)
    terminate(state, group, "DependencyFailed", whyNever(lost.record, lost.run.outcome));
  else group.request.dependencies = unmet.length > 0 ? dependencyGate(state, group, unmet) : undefined;
}

function namesAwaited(records: readonly DependencyRecord[]): string[] {
  return records.flatMap(({ name, met }) => (met ? [] : name));
}
