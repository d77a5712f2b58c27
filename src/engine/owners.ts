import type { Group } from "./group.ts";
import type { Journal } from "./journal.ts";
import type { Controller } from "./ports/cluster.ts";
import type { Terms } from "./terms.ts";

// A gang can be several Jobs, and one that has no pod just now cannot speak for itself. So each is remembered.

/** @param done the pod that it has just lost succeeded */
export function noteOwner(
  journal: Journal,
  group: Group,
  { key, uid, size }: Controller,
  done = false,
): void {
  const known = group.owners[key];
  if (known && known.size === size && (known.done ?? false) === done) return;
  // A dictionary from the start, or each new key would cost V8 a hidden class.
  const owners = Object.assign(Object.create(null), group.owners);
  owners[key] = done ? { uid, size, done } : { uid, size };
  group.owners = owners;
  journal.saveGroup(group);
}

/**
 * The terms, counting the owners that have no pod: those that have finished, and those that are to make more.
 * @param expected an owner that has lost its pods is taken to be making them again
 */
export function withOwners(journal: Journal, group: Group, terms: Terms, expected: boolean): Terms {
  if (group.lone || terms.size === undefined) return terms;
  let { size, spent } = terms;
  for (const { uid, size: pods = 0, done } of Object.values(group.owners)) {
    const present = terms.controllers.get(uid);
    if (present) noteOwner(journal, group, present, done);
    if (!present && done) spent += pods;
    if (!present && !terms.stated && (done || expected)) size += pods;
  }
  return size === terms.size && spent === terms.spent ? terms : { ...terms, size, spent };
}
