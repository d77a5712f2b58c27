import { labelOf } from "../../core/model/labels.ts";
import { marksOf } from "../objects/marks.ts";
import type { Template } from "./kind.ts";

export const OWN_SLICES = { topology: "berth.dev/slice-topology", size: "berth.dev/slice-size" } as const;

export const KUEUE_SLICES = {
  topology: "kueue.x-k8s.io/podset-slice-required-topology",
  size: "kueue.x-k8s.io/podset-slice-size",
  levels: "kueue.x-k8s.io/podset-slice-required-topology-constraints",
} as const;

const NAMES = [...Object.values(OWN_SLICES), ...Object.values(KUEUE_SLICES)];

/** Two templates ask for the same slices, or both leave that to their workload. */
export function areSlicedAlike(a: Template | undefined, b: Template | undefined): boolean {
  const [ofA, ofB] = [marksOf(a?.metadata), marksOf(b?.metadata)];
  return NAMES.every((name) => labelOf(ofA, name) === labelOf(ofB, name));
}
