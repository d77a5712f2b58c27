import type { Effort } from "../../core/packing/backtrack.ts";
import type { Node, Overrules } from "../../core/timeline/booking.ts";
import type { Layout } from "../../core/timeline/graph.ts";
import { Timeline } from "../../core/timeline/timeline.ts";

/** A timeline of reservations is searched for its peak, which costs more on a node that has many. */
const BOOKINGS_PER_STEP = 16;
/** It is thrown often and always caught, so it is made once. */
const OUT_OF_STEPS = new Error("out of steps");

/**
 * Every loop of the matcher asks what is free on a node, so counting those calls bounds them all. The matcher
 * books nothing, and so can be stopped at any of them.
 */
export class MeteredTimeline extends Timeline implements Effort {
  stepsLeft = Infinity;

  constructor(layout: Layout) {
    super(layout);
    const free = this.empty.free.bind(this.empty);
    this.empty.free = (node, resource) => {
      this.spend(1);
      return free(node, resource);
    };
  }

  override free(node: Node, resource: number, from: number, to: number, overrules?: Overrules): number {
    this.spend(1 + node.bookings.size / BOOKINGS_PER_STEP);
    return super.free(node, resource, from, to, overrules);
  }

  /** For work that is about to be done. If there are too few steps it is not done, and costs none. */
  spend(steps: number): void {
    if (steps > this.stepsLeft) throw OUT_OF_STEPS;
    this.stepsLeft -= steps;
  }

  /** Lets `ask` take up to `most` of the effort's steps. Returns nothing if they were not enough. */
  within<T>(effort: Effort, most: number, ask: () => T): T | undefined {
    const granted = Math.min(most, effort.stepsLeft);
    this.stepsLeft = granted;
    try {
      return ask();
    } catch (error) {
      if (error !== OUT_OF_STEPS) throw error;
      return undefined;
    } finally {
      effort.stepsLeft -= granted - this.stepsLeft;
      this.stepsLeft = Infinity;
    }
  }
}
