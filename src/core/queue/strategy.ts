/** How the line is worked. The backfilling strategies are one algorithm with different depths. */
export interface Strategy {
  /** How many blocked groups, from the front, are promised a start. */
  readonly depth: number;
  /** Whether a group may start ahead of a blocked one, where it breaks no promise. */
  readonly backfills: boolean;
}

/** Each reservation is searched for again whenever room is freed, so even `conservative` needs a bound. */
export const MOST_RESERVATIONS = 1000;

/** By name. `hybridDepth` is the configured depth. */
export const STRATEGIES = {
  fcfs: () => ({ depth: 1, backfills: false }),
  easy: () => ({ depth: 1, backfills: true }),
  hybrid: (hybridDepth) => ({ depth: hybridDepth, backfills: true }),
  conservative: () => ({ depth: MOST_RESERVATIONS, backfills: true }),
  // These two work the line as `easy` does, and differ from it in their use of predicted run times.
  predictive: () => ({ depth: 1, backfills: true }),
  express: () => ({ depth: 1, backfills: true }),
} as const satisfies Record<string, (hybridDepth: number) => Strategy>;

export type StrategyName = keyof typeof STRATEGIES;

/** The order in which backfill tries groups: that of the line, of their limits, or of their predicted run times. */
export const BACKFILL_ORDERS = ["line", "shortest", "predicted"] as const;
