import type { Pod } from "../../core/model/specs.ts";

/** The name under which the API server records Berth's changes to workloads. */
export const FIELD_MANAGER = "berth-scheduler";

/** A merge patch. */
export interface Edit {
  readonly subresource?: "status" | "scale";
  readonly patch: { readonly metadata?: object; readonly spec?: object; readonly status?: object };
  /** To be made in place of this edit and those after it, if Berth may not make this one. */
  readonly otherwise?: readonly Edit[];
}

/** The edits that are still to be made, in order, or why the change is not Berth's to make. */
export type Edits = readonly Edit[] | { readonly refusal: string };

export interface SparedPod extends Pick<Pod, "uid"> {
  readonly failed: boolean;
  /** It is about to get notice of its time limit, and may yet succeed. */
  readonly notified?: boolean;
}

/** How a workload is kept from counting some pods as failures. */
export interface Sparing {
  /** These give it more retries. */
  readonly edits: readonly Edit[];
  /** The pods that it is to lose track of instead. */
  readonly untracked: readonly SparedPod[];
}
