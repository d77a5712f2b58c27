import { SECOND } from "../../core/base/duration.ts";
import { MOST } from "../limits.ts";
import type { Verdict } from "../schemas.ts";
import type { ClusterModel } from "./cluster-model.ts";
import type { Allowance, CelMap, Scope } from "./expression.ts";
import type { Need } from "./need.ts";
import type { Rule } from "./rules.ts";
import type { State } from "./state.ts";

/** What selection knows of a job. */
export interface Ask {
  readonly kind: string;
  readonly namespace: string;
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
  readonly winner?: { readonly cluster: C; readonly need: Need | undefined; readonly rule: number };
  readonly verdicts: Verdict[];
}

interface SelectionContext<C> {
  readonly now: number;
  /** From 0 up to 1. */
  random(): number;
  /** Why a cluster is not to be given the job at present, if it is not. */
  barred(cluster: C): string | undefined;
}

/** First, which clusters could ever run the job. Then each rule in turn, until one leaves a cluster. */
export function select<C extends Candidate>(
  ask: Ask,
  clusters: readonly C[],
  { now, random, barred }: SelectionContext<C>,
): Choice<C> {
  const verdicts: Verdict[] = [];
  const eligible: EligibleCluster<C>[] = [];
  for (const cluster of clusters) {
    const message = barred(cluster);
    const admitted =
      message === undefined ? admit(ask, cluster) : ({ outcome: "unavailable", message } as const);
    if ("outcome" in admitted) verdicts.push({ cluster: cluster.name, ...admitted });
    else eligible.push(new EligibleCluster(ask, cluster, admitted.need, now));
  }

  let judged: Verdict[] = [];
  for (const [index, rule] of ask.rules.entries()) {
    judged = eligible.map((one) => judge(rule, one));
    const best = leaders(rule, eligible, judged);
    if (best.length === 0) continue;
    const won = best[Math.floor(random() * best.length)]!;
    for (const i of best) judged[i]!.message = "it tied, and lost the draw";
    judged[won] = { cluster: judged[won]!.cluster, outcome: "won", value: judged[won]!.value };
    const { cluster, need } = eligible[won]!;
    return { winner: { cluster, need, rule: index }, verdicts: [...bestFirst(rule, judged), ...verdicts] };
  }
  return { verdicts: [...judged, ...verdicts] };
}

/** What a cluster does not report is not held against it. */
function admit(ask: Ask, cluster: Candidate): { need: Need | undefined } | Omit<Verdict, "cluster"> {
  const report = cluster.state?.report;
  if (report === undefined) return { outcome: "unavailable", message: "it has never reported" };
  if (typeof report === "string") return { outcome: "error", message: `its state is faulty: ${report}` };
  const { kinds, namespaces, maxJobs = Infinity } = report;
  if (kinds?.includes(ask.kind) === false)
    return { outcome: "unfit", message: `it does not take ${ask.kind}` };
  if (namespaces?.includes(ask.namespace) === false)
    return { outcome: "unfit", message: `it takes no jobs in namespace ${ask.namespace}` };

  const [first] = ask.needs;
  const need = ask.needs.find((need) => !cluster.model?.never(need));
  if (first && !need) return { outcome: "unfit", message: cluster.model!.never(first) };
  if (cluster.assigned >= maxJobs)
    return { outcome: "unavailable", message: `it is at its maxJobs of ${maxJobs}` };
  return { need };
}

class EligibleCluster<C extends Candidate> implements Scope, Allowance {
  readonly cluster: C;
  /** The job's first shape that could ever fit on the cluster. */
  readonly need: Need | undefined;
  readonly job: CelMap;
  steps: number = MOST.expressionSteps;
  readonly #now: number;

  constructor(ask: Ask, cluster: C, need: Need | undefined, now: number) {
    this.cluster = cluster;
    this.need = need;
    this.job = ask.attributes;
    this.#now = now;
  }

  get state(): CelMap {
    return this.cluster.state!.cel;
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
    const start = model.start(this.need, this.#now);
    if (start === Infinity) throw new Error("the job does not fit beside the cluster's pods that never end");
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

/** The indexes of those that only chance can tell apart. */
function leaders(rule: Rule, eligible: readonly Scope[], judged: Verdict[]): number[] {
  const lowest = (indexes: number[], cost: (i: number) => number): number[] => {
    const least = indexes.reduce((min, i) => Math.min(min, cost(i)), Infinity);
    return indexes.filter((i) => cost(i) === least);
  };
  const ranked = [...judged.keys()].filter((i) => judged[i]!.outcome === "outranked");
  const tied = lowest(ranked, (i) => (judged[i]!.value ?? 0) * (rule.highestWins ? -1 : 1));
  if (!rule.balances) return tied;
  for (const i of tied) judged[i]!.message = "it tied, and has more of the hub's jobs";
  return lowest(tied, (i) => eligible[i]!.assigned);
}

function bestFirst({ highestWins }: Rule, judged: readonly Verdict[]): Verdict[] {
  const having = (wanted: Verdict["outcome"]) => judged.filter(({ outcome }) => outcome === wanted);
  const losers = having("outranked").sort(
    (a, b) => ((a.value ?? 0) - (b.value ?? 0)) * (highestWins ? -1 : 1),
  );
  return [...having("won"), ...losers, ...having("filtered"), ...having("error")];
}
