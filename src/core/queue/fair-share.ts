import { bisect, ensure } from "../base/collections.ts";
import { Heap } from "../base/heap.ts";
import type { Demand } from "../match/demand.ts";
import type { Account } from "../quota/account.ts";

// The order of a pass where tenants share the cluster. Each is read as the pass goes, so a start counts at once.

/**
 * Work within its tenant's guarantee first, or the victims that it has evicted would come back ahead of it. Then work
 * within an ancestor's, so that a guarantee which is not used goes to siblings before strangers.
 */
export function* entitledFirst<D extends Demand>(
  line: readonly D[],
  rightsOf: (demand: Demand) => readonly Account[],
  order: (some: readonly D[]) => Iterable<D>,
): Generator<D> {
  const [heirs, rest]: [D[], D[]] = [[], []];
  // Those who have evicted come before even that, or others would plan around room that they then lose.
  const takers = new Set(line.filter(({ verdict }) => verdict?.type === "preempt"));
  yield* takers;
  for (const demand of line) {
    if (takers.has(demand)) continue;
    const [nearest] = rightsOf(demand);
    if (nearest && nearest === demand.spec.owner.account?.tenant) yield demand;
    else if (rest.push(demand) && nearest) heirs.push(demand);
  }
  const served = new Set<D>();
  for (const demand of order(heirs)) if (rightsOf(demand).length > 0 && served.add(demand)) yield demand;
  yield* order(served.size > 0 ? rest.filter((demand) => !served.has(demand)) : rest);
}

/** Within each priority, the account with the lowest score goes next, at each level of the tree. */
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
    else if (!isPromised(demand) || (!apart && served.has(owner.account?.tenant))) rest.push(demand);
    else if (promised.push(demand) && !apart) served.add(owner.account?.tenant);
  }
  return { pinned: [...topped, ...promised.sort((a, b) => promisedAt(a) - promisedAt(b))], rest };
}

/** An account that has demands waiting, of its own or below it. */
interface Branch<D> {
  readonly account: Account;
  score: number;
  /** The place in line of its next demand, which breaks ties. */
  place: number;
  readonly demands: D[];
  next: number;
  readonly below: Heap<Branch<D>>;
}

function* takeTurns<D extends Demand>(
  band: readonly D[],
  scoreOf: (account: Account) => number,
  hasStarted: (demand: Demand) => boolean,
): Generator<D> {
  const top = treeOf(band, scoreOf);
  while (top.peek()) {
    const path: Branch<D>[] = [];
    for (let branch = top.pop(); branch; branch = branch.below.pop()) path.push(branch);
    const leaf = path.at(-1)!;
    let started = false;
    // Only a start changes a score, so an account keeps its turn until then.
    while (!started && leaf.next < leaf.demands.length) {
      const demand = leaf.demands[leaf.next++]!;
      yield demand;
      started = hasStarted(demand);
    }
    for (let branch = path.pop(); branch; branch = path.pop()) {
      const place = branch.demands[branch.next]?.spec.owner.sequence ?? branch.below.peek()?.place;
      if (place === undefined) continue;
      branch.place = place;
      if (started) branch.score = scoreOf(branch.account);
      (path.at(-1)?.below ?? top).push(branch);
    }
  }
}

/** Only the leaves have demands, since a tenant with children has an account for each of its own namespaces. */
function treeOf<D extends Demand>(
  band: readonly D[],
  scoreOf: (account: Account) => number,
): Heap<Branch<D>> {
  const heap = (): Heap<Branch<D>> => new Heap((a, b) => a.score - b.score || a.place - b.place);
  const top = heap();
  const branches = new Map<Account, Branch<D>>();
  const branchOf = (account: Account, place: number): Branch<D> =>
    ensure(branches, account, () => {
      const branch = { account, score: scoreOf(account), place, demands: [], next: 0, below: heap() };
      const [, parent] = account.path;
      (parent ? branchOf(parent, place).below : top).push(branch);
      return branch;
    });
  for (const demand of band) {
    const { account, sequence } = demand.spec.owner;
    (branches.get(account!) ?? branchOf(account!, sequence)).demands.push(demand);
  }
  return top;
}

function isPromised({ verdict }: Demand): boolean {
  return verdict?.type === "reserve" || verdict?.type === "preempt";
}

function promisedAt({ verdict }: Demand): number {
  return verdict && "estimate" in verdict ? verdict.estimate.at : Infinity;
}
