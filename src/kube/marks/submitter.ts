import { labelOf } from "../../core/model/labels.ts";
import { marksOf } from "../objects/marks.ts";
import type { Subject } from "./membership.ts";

export const SUBMITTED_BY = "berth.dev/submitted-by";

/** The name is printed in terminals, so it may hold no control character. */
const PRINTABLE = /^\P{C}+$/u;

/** A template's mark does not count, since the webhook overwrites only the workload's. */
export function submitterOf({ pod, workload }: Subject): string | undefined {
  const name = labelOf(workload?.marks ?? marksOf(pod.metadata), SUBMITTED_BY)?.trim();
  return name && PRINTABLE.test(name) ? name : undefined;
}
