import { bisect, groupBy } from "../base/collections.ts";
import { Heap } from "../base/heap.ts";
import type { Demand } from "../match/demand.ts";
import type { Account } from "../quota/account.ts";

// The order of a pass where tenants share the cluster. Each is read as the pass goes, so a start counts at once.

/** Work within its tenant's guarantee first, or the victims that it has evicted would come back ahead of it. */
export function* entitledFirst<D extends Demand>(
  line: readonly D[],
  order: (rest: readonly D[]) => Iterable<D>,
): Generator<D> {
  const rest: D[] = [];
  // Those who have evicted come before even that, or others would plan around room that they then lose.
  const takers = new Set(line.filter(({ verdict }) => verdict?.type === "preempt"));
  yield* takers;
  for (const demand of line) {
    const { account } = demand.spec.owner;
    if (takers.has(demand)) continue;
    if (account?.assured && account.entitles(demand)) yield demand;
    else rest.push(demand);
  }
  yield* order(rest);
}

/** Within each priority, the tenant with the lowest score goes next. */
export function* byFairShare<D extends Demand>(
  line: readonly D[],
  scoreOf: (account: Account) => number,
  hasStarted = ({ verdict }: Demand): boolean => verdict?.type === "start",
): Generator<D> {
  for (let from = 0; from < line.length; ) {
    const { priority } = line[from]!.spec.owner;
    const to = bisect(line, ({ spec }) => spec.owner.priority >= priority);
    const { pinned, rest } = pin(line.slice(from, to));
    yield* pinned;
    yield* takeTurns(rest, scoreOf, hasStarted);
    from = to;
  }
}

/** What an operator has put first stays first. So does each tenant's first reservation, or a wide gang would starve. */
function pin<D extends Demand>(band: readonly D[]): { pinned: D[]; rest: D[] } {
  const [topped, promised, rest]: [D[], D[], D[]] = [[], [], []];
  const served = new Set<Account | undefined>();
  for (const demand of band) {
    const { owner, standby } = demand.spec;
    const apart = standby || demand.verdict?.type === "preempt";
    if (owner.sequence < 0) topped.push(demand);
    else if (!isPromised(demand) || (!apart && served.has(owner.account))) rest.push(demand);
    else if (promised.push(demand) && !apart) served.add(owner.account);
  }
  return { pinned: [...topped, ...promised.sort((a, b) => promisedAt(a) - promisedAt(b))], rest };
}

function* takeTurns<D extends Demand>(
  band: readonly D[],
  scoreOf: (account: Account) => number,
  hasStarted: (demand: Demand) => boolean,
): Generator<D> {
  const queues = Array.from(
    groupBy(band, ({ spec }) => spec.owner.account!),
    ([account, demands]) => ({ account, demands, next: 0, score: scoreOf(account) }),
  );
  const place = ({ demands, next }: (typeof queues)[number]): number => demands[next]!.spec.owner.sequence;
  const heap = new Heap((a, b) => a.score - b.score || place(a) - place(b), queues);
  for (let queue = heap.pop(); queue; queue = heap.pop()) {
    // Only a start changes a score, so a tenant keeps its turn until then.
    for (let started = false; !started && queue.next < queue.demands.length; ) {
      const demand = queue.demands[queue.next++]!;
      yield demand;
      started = hasStarted(demand);
    }
    if (queue.next < queue.demands.length) heap.push({ ...queue, score: scoreOf(queue.account) });
  }
}

function isPromised({ verdict }: Demand): boolean {
  return verdict?.type === "reserve" || verdict?.type === "preempt";
}

function promisedAt({ verdict }: Demand): number {
  return verdict && "estimate" in verdict ? verdict.estimate.at : Infinity;
}
