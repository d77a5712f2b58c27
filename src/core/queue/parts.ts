import type { Matcher } from "../match/matcher.ts";
import type { Preemption } from "../preempt/preemption.ts";
import type { Timeline } from "../timeline/timeline.ts";
import type { Contest } from "./contest.ts";
import type { Feasibility } from "./feasibility.ts";
import type { LaterPodSets } from "./later-pod-sets.ts";
import type { Promises } from "./promises.ts";
import type { Strategy } from "./strategy.ts";

/** What outlasts a pass, and all parts of the planner share. */
export interface PlannerParts {
  readonly timeline: Timeline;
  readonly strategy: Strategy;
  readonly matcher: Matcher;
  readonly promises: Promises;
  readonly feasibility: Feasibility;
  readonly preemption: Preemption;
  readonly laterPodSets: LaterPodSets;
  readonly contest: Contest;
}

/** Some of those. */
export type Parts<Name extends keyof PlannerParts> = Pick<PlannerParts, Name>;
