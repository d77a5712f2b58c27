import { SECOND } from "../../core/base/duration.ts";
import type { Effort } from "../../core/packing/backtrack.ts";
import { MOST } from "../limits.ts";
import type { Verdict } from "../schemas.ts";
import { type ClusterModel, TOO_LARGE } from "./cluster-model.ts";
import type { Allowance, CelMap, Scope } from "./expression.ts";
import type { Need } from "./need.ts";
import type { Rule } from "./rules.ts";
import type { State } from "./state.ts";

/** What selection knows of a job. */
export interface Ask {
  readonly kind: string;
  readonly namespace: string;
  /** Who is charged for the work. Null for the admin. */
  readonly submitter: string | null;
  /** In order of preference. Any one will do. */
  readonly needs: readonly Need[];
  readonly attributes: CelMap;
  readonly rules: readonly Rule[];
}

/** What selection knows of a cluster. */
export interface Candidate {
  readonly name: string;
  readonly state: State | undefined;
  readonly model: ClusterModel | undefined;
  readonly assigned: number;
  readonly unreported: number;
}

export interface Choice<C> {
  readonly winner?: {
    readonly cluster: C;
    readonly need: Need | undefined;
    readonly rule: number;
    readonly algorithm: Rule["algorithm"];
  };
  readonly verdicts: Verdict[];
}

interface SelectionContext<C> {
  readonly now: number;
  /** For all that is asked of the clusters' models. */
  readonly effort: Effort;
  /** From 0 up to 1. */
  random(): number;
  /** Why a cluster is not to be given the job at present, if it is not. */
  barred(cluster: C): string | undefined;
}

/** What one rule makes of one cluster. */
interface Judged<C extends Candidate> {
  readonly entry: EligibleCluster<C>;
  verdict: Verdict;
}

/** First, which clusters could ever run the job. Then each rule in turn, until one leaves a cluster. */
export function select<C extends Candidate>(
  ask: Ask,
  clusters: readonly C[],
  { now, effort, random, barred }: SelectionContext<C>,
): Choice<C> {
  const verdicts: Verdict[] = [];
  const eligible: EligibleCluster<C>[] = [];
  for (const cluster of clusters) {
    const message = barred(cluster);
    const admitted =
      message === undefined ? admit(ask, cluster, effort) : ({ outcome: "unavailable", message } as const);
    if ("outcome" in admitted) verdicts.push({ cluster: cluster.name, ...admitted });
    else eligible.push(new EligibleCluster(ask, cluster, admitted, now, effort));
  }

  let judged: Judged<C>[] = [];
  for (const [index, rule] of ask.rules.entries()) {
    judged = eligible.map((entry) => ({ entry, verdict: judge(rule, entry) }));
    const best = leaders(rule, judged);
    // With nobody to choose from, no number is drawn, so that a seed gives the same draws.
    const won = best.length > 0 ? best[Math.floor(random() * best.length)] : undefined;
    if (!won) continue;
    for (const { verdict } of best) verdict.message = "it tied, and lost the draw";
    const { cluster, need } = won.entry;
    won.verdict = { cluster: cluster.name, outcome: "won", value: won.verdict.value };
    const ranked = bestFirst(
      rule,
      judged.map(({ verdict }) => verdict),
    );
    return {
      winner: { cluster, need, rule: index, algorithm: rule.algorithm },
      verdicts: [...ranked, ...verdicts],
    };
  }
  return { verdicts: [...judged.map(({ verdict }) => verdict), ...verdicts] };
}

/** Whether the cluster would take the job, and by its plan has room for it now. */
export function startsAtOnce(ask: Ask, cluster: Candidate, now: number, effort: Effort): boolean {
  const admitted = admit(ask, cluster, effort);
  if ("outcome" in admitted || !admitted.need || !cluster.model?.planned) return false;
  return cluster.model.start(admitted.need, now, effort) === now;
}

interface Admitted {
  readonly need: Need | undefined;
  readonly state: State;
}

/** What a cluster does not report is not held against it. */
function admit(ask: Ask, cluster: Candidate, effort: Effort): Admitted | Omit<Verdict, "cluster"> {
  const { state } = cluster;
  if (!state) return { outcome: "unavailable", message: "it has never reported" };
  const { report } = state;
  if (typeof report === "string") return { outcome: "error", message: `its state is faulty: ${report}` };
  const { kinds, namespaces, maxJobs = Infinity } = report;
  if (kinds?.includes(ask.kind) === false)
    return { outcome: "unfit", message: `it does not take ${ask.kind}` };
  if (namespaces?.includes(ask.namespace) === false)
    return { outcome: "unfit", message: `it takes no jobs in namespace ${ask.namespace}` };

  const [first] = ask.needs;
  const need = ask.needs.find((need) => !cluster.model?.never(need, effort));
  const misfit = first && !need && cluster.model?.never(first, effort);
  if (misfit) return { outcome: "unfit", message: misfit };
  if (cluster.assigned >= maxJobs)
    return { outcome: "unavailable", message: `it is at its maxJobs of ${maxJobs}` };
  return { need, state };
}

class EligibleCluster<C extends Candidate> implements Scope, Allowance {
  readonly cluster: C;
  /** The job's first shape that could ever fit on the cluster. */
  readonly need: Need | undefined;
  readonly job: CelMap;
  steps: number = MOST.expressionSteps;
  readonly #state: State;
  readonly #now: number;
  readonly #effort: Effort;

  constructor(ask: Ask, cluster: C, { need, state }: Admitted, now: number, effort: Effort) {
    this.#effort = effort;
    this.cluster = cluster;
    this.need = need;
    this.job = ask.attributes;
    this.#state = state;
    this.#now = now;
  }

  get state(): CelMap {
    return this.#state.cel;
  }

  get assigned(): number {
    return this.cluster.assigned;
  }

  get unreported(): number {
    return this.cluster.unreported;
  }

  get wait(): number {
    if (!this.need) throw new Error("the job has no shapes, so its start is unknown");
    const { model } = this.cluster;
    if (!model?.planned) throw new Error("the cluster reports no plan");
    const start = model.start(this.need, this.#now, this.#effort);
    if (start === TOO_LARGE) throw new Error("its start would take too many steps to find");
    if (start === undefined) throw new Error("the job does not fit beside the cluster's pods that never end");
    return Math.round((start - this.#now) / SECOND);
  }
}

function judge({ filter, value: rank }: Rule, eligible: EligibleCluster<Candidate>): Verdict {
  const cluster = eligible.cluster.name;
  const passes = filter?.evaluate(eligible, eligible) ?? true;
  if (passes instanceof Error) return { cluster, outcome: "error", message: `filter: ${passes.message}` };
  if (!passes) return { cluster, outcome: "filtered", message: "the filter is false" };
  const value = rank?.(eligible, eligible);
  if (value instanceof Error) return { cluster, outcome: "error", message: `value: ${value.message}` };
  return { cluster, outcome: "outranked", value };
}

/** The clusters that only chance can tell apart. */
function leaders<C extends Candidate>(rule: Rule, judged: readonly Judged<C>[]): Judged<C>[] {
  const lowest = (some: Judged<C>[], cost: (one: Judged<C>) => number): Judged<C>[] => {
    const least = some.reduce((min, one) => Math.min(min, cost(one)), Infinity);
    return some.filter((one) => cost(one) === least);
  };
  const ranked = judged.filter(({ verdict }) => verdict.outcome === "outranked");
  const tied = lowest(ranked, ({ verdict }) => (verdict.value ?? 0) * (rule.highestWins ? -1 : 1));
  if (!rule.balances) return tied;
  for (const { verdict } of tied) verdict.message = "it tied, and has more of the hub's jobs";
  return lowest(tied, ({ entry }) => entry.assigned);
}

function bestFirst({ highestWins }: Rule, judged: readonly Verdict[]): Verdict[] {
  const having = (wanted: Verdict["outcome"]) => judged.filter(({ outcome }) => outcome === wanted);
  const losers = having("outranked").sort(
    (a, b) => ((a.value ?? 0) - (b.value ?? 0)) * (highestWins ? -1 : 1),
  );
  return [...having("won"), ...losers, ...having("filtered"), ...having("error")];
}
