import { SECOND } from "../../core/base/duration.ts";
import type { Clock } from "../../engine/ports/clock.ts";
import type { Cluster, ClusterEvent } from "../../engine/ports/cluster.ts";
import type { Outside } from "../../engine/ports/outside.ts";
import type { Store } from "../../engine/ports/store.ts";
import type { Random } from "../random.ts";
import { InjectedFault } from "../world.ts";
import { Blackout, type BlackoutKind, CATCH_UP_MS, pausableClock } from "./blackout.ts";
import type { Books } from "./checkers/books.ts";

/** How likely each fault is, for each call or event. */
export interface Odds {
  /** A call or event is held up for some seconds. */
  late: number;
  /** A call fails, before or after it takes effect. */
  lost: number;
  /** A call times out, and still lands some time later. */
  stale: number;
  /** A commit fails, before or after it takes effect. */
  commit: number;
  /** A webhook refuses a binding, or the prologue a placement. */
  refusal: number;
  /** A pod that is bound fails to start. */
  mishap: number;
}

export const CALM: Readonly<Odds> = { late: 0, lost: 0, stale: 0, commit: 0, refusal: 0, mishap: 0 };

/** No call lands, and no event arrives, later than this. */
export const LONGEST_DELAY_MS = 20 * SECOND;

/** What lies between Berth and all that it calls. Events keep their order, as on a watch; calls do not. */
export class Network {
  /** For Berth's process. */
  readonly clock: Clock;
  readonly #clock: Clock;
  readonly #random: Random;
  readonly #odds: Odds;
  readonly #tickMs: number;
  /** Reports to the engine that is watching, if one is. */
  #report: ((event: ClusterEvent) => void) | undefined;
  #blackout: Blackout | undefined;

  constructor(clock: Clock, random: Random, odds: Odds, tickMs: number) {
    this.#tickMs = tickMs;
    this.#clock = clock;
    this.#random = random;
    this.#odds = odds;
    this.clock = pausableClock(clock, () => this.#blackout);
  }

  /** False if nothing is watching, or it is cut off already. A new term ends the blackout, with no call to `onOver`. */
  cutOff(kind: BlackoutKind, ms: number, onOver?: () => void): boolean {
    const report = this.#report;
    if (!report || this.#blackout) return false;
    const blackout = new Blackout(kind, this.#clock.now(), ms);
    this.#blackout = blackout;
    this.#clock.at(blackout.until + CATCH_UP_MS, () => {
      if (this.#blackout !== blackout) return;
      this.#blackout = undefined;
      for (const deliver of blackout.backlog) deliver();
      report({ type: "caughtUp", blindSince: blackout.from });
      onOver?.();
    });
    return true;
  }

  toCluster(cluster: Cluster): Cluster {
    const timedOut = { result: "unknown", cause: "timed out" } as const;
    return {
      watch: (report, signal) => this.#watch(cluster, report, signal),
      blindSince: () => this.#blackout?.blindSince(this.#clock.now()),
      bind: (...request) => this.#call(() => cluster.bind(...request), timedOut),
      announce: (...request) => this.#call(() => cluster.announce(...request), timedOut),
      notify: (...request) => this.#call(() => cluster.notify(...request), timedOut),
      ungate: (pod) => this.#call(() => cluster.ungate(pod), timedOut),
      fence: (...request) => this.#call(() => cluster.fence(...request), timedOut),
      claim: (...request) => this.#call(() => cluster.claim(...request), timedOut),
      allocate: (...request) => this.#call(() => cluster.allocate(...request), timedOut),
      evict: (...request) => this.#call(() => cluster.evict(...request), timedOut),
      delete: (pod) => this.#call(() => cluster.delete(pod), timedOut),
      forceDelete: (pod) => this.#call(() => cluster.forceDelete(pod), timedOut),
      recount: (pod) => this.#call(() => cluster.recount(pod), timedOut),
      spare: (pod) => this.#call(() => cluster.spare(pod), timedOut),
      suspend: (workload) => this.#call(() => cluster.suspend(workload), timedOut),
      resume: (workload) => this.#call(() => cluster.resume(workload), timedOut),
      end: (...request) => this.#call(() => cluster.end(...request), timedOut),
    };
  }

  toOutside(outside: Outside): Outside {
    const timedOut = { failure: "timed out", exclude: [] };
    return {
      availability: (pool) => this.#send(() => outside.availability(pool), timedOut),
      lease: (...request) => this.#send(() => outside.lease(...request), timedOut),
      release: (...request) => this.#send(() => outside.release(...request), timedOut),
      leases: (pool) => this.#send(() => outside.leases(pool), timedOut),
      prologue: (proposal) => this.#send(() => outside.prologue(proposal), timedOut),
    };
  }

  async #watch(cluster: Cluster, report: (event: ClusterEvent) => void, signal: AbortSignal): Promise<void> {
    let listed = false;
    let lastAt = 0;
    await cluster.watch((event) => {
      if (!listed) return report(event);
      lastAt = Math.max(lastAt, this.#arrival());
      this.#clock.at(lastAt, () =>
        this.#blackout ? this.#blackout.backlog.push(() => report(event)) : report(event),
      );
    }, signal);
    listed = true;
    this.#report = report;
    signal.addEventListener("abort", () => {
      this.#report = undefined;
      this.#blackout = undefined;
    });
  }

  /** An outage fails the calls that are made during it. */
  async #call<T>(call: () => Promise<T>, timedOut: NoInfer<T>): Promise<T> {
    const blackout = this.#blackout;
    return blackout?.kind === "outage" && blackout.until > this.#clock.now()
      ? timedOut
      : this.#send(call, timedOut);
  }

  async #send<T>(call: () => Promise<T>, timedOut: NoInfer<T>): Promise<T> {
    const random = this.#random;
    if (random.chance(this.#odds.stale)) {
      this.#clock.at(this.#clock.now() + random.int(1, LONGEST_DELAY_MS), () => void call());
      return timedOut;
    }
    await this.#travel();
    if (random.chance(this.#odds.lost)) return timedOut;
    const reply = await call();
    await this.#travel();
    return random.chance(this.#odds.lost) ? timedOut : reply;
  }

  #travel(): Promise<void> {
    return new Promise((resolve) => this.clock.at(this.#arrival(), resolve));
  }

  #arrival(): number {
    const delayMs = this.#random.int(0, this.#random.chance(this.#odds.late) ? LONGEST_DELAY_MS : 20);
    return Math.ceil((this.#clock.now() + delayMs) / this.#tickMs) * this.#tickMs;
  }
}

/** @param books told of every commit that lands, whatever Berth is told */
export function unreliableStore(store: Store, random: Random, odds: Odds, books: Books): Store {
  const mayFail = (): void => {
    if (!random.chance(odds.commit)) return;
    books.down("commit");
    throw new InjectedFault("the connection to the database was lost");
  };
  return {
    async lead() {
      const { commit, ...rest } = await store.lead();
      books.up();
      return {
        ...rest,
        async commit(changes) {
          mayFail();
          await commit(changes);
          books.read(changes);
          mayFail();
          books.acknowledged();
        },
      };
    },
  };
}
