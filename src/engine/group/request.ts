import type { Demand } from "../../core/match/demand.ts";
import type { Estimate } from "../../core/match/verdict.ts";
import type { Wait } from "../../core/model/reasons.ts";

/** A reason for which some pods may not start yet, whatever room there is. */
export interface Gate extends Wait {
  /** When the gate should open, if that is known. */
  readonly opensAt?: number;
  /** When the pods should then start. */
  readonly estimate?: Estimate;
}

export interface DependencyGate extends Gate {
  /** Set with an estimate: how many dependants that has passed through, this one included. */
  readonly depth?: number;
}

/** What a group's waiting pods ask of the planner, and the answer so far. None of it is stored. */
export interface RoomRequest<D extends Demand = Demand> {
  /** The pods that must start together come first, and then each further pod. */
  demands: readonly D[];
  gate: Gate | undefined;
  estimate: Estimate | undefined;
  /** Set while the group waits for other runs. */
  dependencies: DependencyGate | undefined;
  /** The limit that its pods state has changed since it started, and that has yet to be acted on. */
  limitEdited: boolean;
  /** Why the hold that the pods name could not be claimed. */
  claimFault: string | undefined;
  /** What its workloads have been told and have yet to do, by their UIDs. */
  told: Map<string, "suspend" | "resume"> | undefined;
}

export function emptyRequest<D extends Demand>(): RoomRequest<D> {
  return {
    demands: [],
    gate: undefined,
    estimate: undefined,
    dependencies: undefined,
    limitEdited: false,
    claimFault: undefined,
    told: undefined,
  };
}

/** Why the pods wait. The first demand speaks for them all. */
export function waitOf({ demands, gate, claimFault }: RoomRequest): Wait | undefined {
  const verdict = demands[0]?.verdict;
  const wait = gate ?? (verdict?.type === "start" ? undefined : verdict?.wait);
  if (!wait || !claimFault) return wait;
  return { reason: wait.reason, moreNodesHelp: wait.moreNodesHelp, message: `${claimFault} ${wait.message}` };
}
