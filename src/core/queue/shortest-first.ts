import { Heap } from "../base/heap.ts";
import type { Demand } from "../match/demand.ts";
import type { Pass } from "./pass.ts";

interface Deferred<D> {
  readonly demand: D;
  readonly ms: number;
  /** Its place in line, which breaks ties. */
  readonly turn: number;
}

const FIRST_BATCH = 16;

/**
 * The line, with the demands that might backfill put last in their priority, and the shortest of them first. Those
 * that are due a reservation keep their turns, and so do those that lack room and might preempt.
 * @param isPassedOver it needs no turn, as things stand
 */
export function* shortestFirst<D extends Demand>(
  line: Iterable<D>,
  pass: Pass,
  isPassedOver: (demand: Demand) => boolean,
): Generator<D> {
  let deferred: Deferred<D>[] = [];
  for (const demand of line) {
    if (deferred[0] && deferred[0].demand.priority !== demand.priority) {
      yield* backfill(deferred, isPassedOver);
      deferred = [];
    }
    const counts = !pass.ignores(demand);
    if (counts && (pass.isDue(demand) || pass.lacksRoom(demand))) {
      yield demand;
      continue;
    }
    if (counts && !demand.spec.elastic) pass.defer(demand);
    deferred.push({ demand, ms: demand.expectedMs, turn: deferred.length });
  }
  yield* backfill(deferred, isPassedOver);
}

/** A few starts use up the room, and then most of the rest need not be sorted. */
function* backfill<D extends Demand>(
  deferred: Deferred<D>[],
  isPassedOver: (demand: Demand) => boolean,
): Generator<D> {
  for (let batch = FIRST_BATCH; deferred.length > 0; batch *= 2) {
    const heap = new Heap<Deferred<D>>((a, b) => a.ms - b.ms || a.turn - b.turn, deferred);
    for (let left = batch; left > 0 && heap.peek(); left--) yield heap.pop()!.demand;
    deferred = heap.items.filter(({ demand }) => !isPassedOver(demand));
  }
}
