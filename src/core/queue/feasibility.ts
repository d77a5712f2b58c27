import { Cache } from "../base/collections.ts";
import { MINUTE } from "../base/duration.ts";
import type { Demand } from "../match/demand.ts";
import type { Matcher } from "../match/matcher.ts";
import { MisfitWait } from "../match/misfit-wait.ts";
import { dependsOnPodRules, keepsToItself, kindOf } from "../match/rule-scope.ts";
import type { Wait } from "../model/reasons.ts";
import type { Node, Placement } from "../timeline/booking.ts";
import type { Timeline } from "../timeline/timeline.ts";
import { viewOf } from "../timeline/view.ts";

interface Answer {
  /** Of the lasting room. */
  version: number;
  nodesVersion: number;
  wait: Wait | undefined;
  /** The placement that showed it to fit. Checking that again is far cheaper than finding another. */
  witness: { readonly demand: Demand; readonly placement: Placement } | undefined;
}

/** Tells "busy now" from "never": a group that waiting cannot help must not stand in anybody's way. */
export class Feasibility {
  readonly #timeline: Timeline;
  readonly #matcher: Matcher;
  readonly #answers = new Cache<Answer>();
  readonly #grows: boolean;
  #era = { version: -1, nodesVersion: -1, since: -Infinity };

  constructor(timeline: Timeline, matcher: Matcher, grows: boolean) {
    this.#grows = grows;
    this.#timeline = timeline;
    this.#matcher = matcher;
  }

  /** Why the demand would not fit even once every pod that can end has ended, if it would not. */
  hopeless(demand: Demand): Wait | undefined {
    const { version } = this.#timeline.lasting.changes;
    const wait = demand.fitsAsOf === version ? undefined : this.#ask(demand);
    if (!wait) demand.fitsAsOf = version;
    return wait;
  }

  /**
   * Changes when those far back in line are to be asked about again: at once if a node has changed, and once a minute
   * while only services come and go. The answer changes nothing for them but their reason.
   */
  eraAt(now: number): object {
    const { version } = this.#timeline.lasting.changes;
    const nodesVersion = this.#timeline.graph.changes.version;
    const era = this.#era;
    if (nodesVersion !== era.nodesVersion || (version !== era.version && now >= era.since + MINUTE))
      this.#era = { version, nodesVersion, since: now };
    return this.#era;
  }

  /** When a pass is due to begin the next era. */
  get dueAt(): number {
    return this.#era.version === this.#timeline.lasting.changes.version ? Infinity : this.#era.since + MINUTE;
  }

  /** False if its roles, which each have room on those nodes, could never have that together. */
  mayFitOn(demand: Demand, nodes: readonly Node[]): boolean {
    const { lasting } = this.#timeline;
    const byRole = demand.roles.map(({ role }) => {
      const census = lasting.census(role);
      return nodes.filter((node) => census.on(node) > 0);
    });
    const { kind } = this.#matcher.attempt(demand, viewOf(lasting), byRole);
    return kind === "fit" || kind === "undecided";
  }

  #ask(demand: Demand): Wait | undefined {
    const { graph, lasting, empty } = this.#timeline;
    const matcher = this.#matcher;
    const key = dependsOnPodRules(this.#timeline, demand)
      ? kindOf(this.#timeline, demand)
      : demand.commonShape;
    const answer = this.#answers.get(key, () => ({
      version: -1,
      nodesVersion: -1,
      wait: undefined,
      witness: undefined,
    }));
    // Any pod that starts may be the one that an affinity rule was waiting for.
    if (answer.version === lasting.changes.version && !(answer.wait && demand.needsCompany))
      return answer.wait;

    const { witness } = answer;
    const stands = witness && this.#isUntouched(demand, witness.placement, answer);
    answer.version = lasting.changes.version;
    answer.nodesVersion = graph.changes.version;
    if (stands) return undefined;
    if (witness && matcher.placer.verify(witness.demand, viewOf(lasting), witness.placement))
      return undefined;
    const beside = matcher.within(demand, lasting);
    const alone = beside.kind === "fit" ? beside : matcher.within(demand, empty);
    const placement = beside.kind === "fit" ? beside.placement : [];
    answer.witness = placement.length > 0 ? { demand, placement } : undefined;
    if (alone.kind !== "fit") answer.wait = new MisfitWait(alone, "empty", this.#grows);
    else answer.wait = beside.kind === "fit" ? undefined : new MisfitWait(beside, "lasting", this.#grows);
    return answer.wait;
  }

  /** Services come and go all the time, and mostly elsewhere. A spread counts the domains of every node. */
  #isUntouched(demand: Demand, placement: Placement, { version, nodesVersion }: Answer): boolean {
    const { graph, lasting } = this.#timeline;
    if (!keepsToItself(this.#timeline, demand)) return false;
    if (demand.spreads && nodesVersion !== graph.changes.version) return false;
    return placement.every(({ node }) => node.spec && !lasting.changes.hasChanged(node.slot, version));
  }

  sweep(): void {
    this.#answers.sweep();
  }
}
