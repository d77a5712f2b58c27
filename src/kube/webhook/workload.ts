import { SUBMITTED_BY } from "../marks/submitter.ts";
import { marksOf } from "../objects/marks.ts";
import { describeSafely } from "../workloads/owners.ts";
import { type AutostartTerms, autostartPatch, type NewWorkload } from "./autostart.ts";
import { type Addition, addition } from "./json-patch.ts";

/** @param user who is creating it, as the API server has authenticated them */
export function workloadPatch(
  object: NewWorkload,
  user: string | undefined,
  terms: AutostartTerms,
): Addition[] {
  if (!user || !needsSubmitter(object, terms)) return autostartPatch(object, terms);
  const annotations = { ...object.metadata.annotations, [SUBMITTED_BY]: user };
  return [
    addition(object, ["metadata", "annotations", SUBMITTED_BY], user),
    ...autostartPatch({ ...object, metadata: { ...object.metadata, annotations } }, terms),
  ];
}

/** Another scheduler's workload is left alone. One that claims a submitter may be Berth's though no template says so. */
function needsSubmitter(object: NewWorkload, { kinds, schedulerNames }: AutostartTerms): boolean {
  if (SUBMITTED_BY in marksOf(object.metadata)) return true;
  const kind = kinds.of(object);
  const podSets = kind ? describeSafely(kinds, kind, object).podSets : [];
  return podSets.some(({ template }) => schedulerNames.includes(template?.spec?.schedulerName ?? ""));
}
