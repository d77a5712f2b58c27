import { SECOND } from "../../core/duration.ts";
import type { Pod } from "../../core/model.ts";
import type { Clock } from "../../engine/clock.ts";
import type { Attempt, Cluster, ClusterEvent, ClusterPod } from "../../engine/cluster.ts";
import type { Store } from "../../engine/store.ts";
import type { Random } from "../random.ts";
import { InjectedFault } from "../world.ts";

/** How likely each fault is, for each call or event. The run sets all of them to zero once it wants calm. */
export interface Odds {
  /** A call or event is held up for some seconds. */
  late: number;
  /** A call fails, before or after it takes effect. */
  lost: number;
  /** A call times out, and still lands some time later. */
  stale: number;
  /** A commit fails, before or after it takes effect. */
  commit: number;
}

/** No call lands, and no event arrives, later than this. */
export const LONGEST_DELAY_MS = 20 * SECOND;

const TIMED_OUT = { result: "unknown", cause: "timed out" } as const;

/** The network between Berth and a cluster. Events keep their order, as on a watch; calls do not. */
export class UnreliableCluster implements Cluster {
  readonly #cluster: Cluster;
  readonly #clock: Clock;
  readonly #random: Random;
  readonly #odds: Odds;

  constructor(cluster: Cluster, clock: Clock, random: Random, odds: Odds) {
    this.#cluster = cluster;
    this.#clock = clock;
    this.#random = random;
    this.#odds = odds;
  }

  async watch(report: (event: ClusterEvent) => void, signal: AbortSignal): Promise<void> {
    let listed = false;
    let lastAt = 0;
    await this.#cluster.watch((event) => {
      if (!listed) return report(event);
      lastAt = Math.max(lastAt, this.#clock.now() + this.#delay());
      this.#clock.at(lastAt, () => report(event));
    }, signal);
    listed = true;
  }

  bind(pod: ClusterPod, version: string, node: string): Promise<Attempt> {
    return this.#send(() => this.#cluster.bind(pod, version, node));
  }

  fence(pod: ClusterPod): ReturnType<Cluster["fence"]> {
    return this.#send(() => this.#cluster.fence(pod));
  }

  claim(pod: ClusterPod, node: string, volumes: ReadonlyMap<string, string | undefined>): Promise<Attempt> {
    return this.#send(() => this.#cluster.claim(pod, node, volumes));
  }

  evict(pod: Pod): Promise<Attempt> {
    return this.#send(() => this.#cluster.evict(pod));
  }

  delete(pod: Pod): Promise<Attempt> {
    return this.#send(() => this.#cluster.delete(pod));
  }

  async #send<T>(call: () => Promise<T>): Promise<T | typeof TIMED_OUT> {
    const random = this.#random;
    if (random.chance(this.#odds.stale)) {
      this.#clock.at(this.#clock.now() + random.int(1, LONGEST_DELAY_MS), () => void call());
      return TIMED_OUT;
    }
    await this.#travel();
    if (random.chance(this.#odds.lost)) return TIMED_OUT;
    const reply = await call();
    await this.#travel();
    return random.chance(this.#odds.lost) ? TIMED_OUT : reply;
  }

  #travel(): Promise<void> {
    return new Promise((resolve) => this.#clock.at(this.#clock.now() + this.#delay(), resolve));
  }

  #delay(): number {
    return this.#random.int(0, this.#random.chance(this.#odds.late) ? LONGEST_DELAY_MS : 20);
  }
}

export function unreliableStore(store: Store, random: Random, odds: Odds): Store {
  const mayFail = (): void => {
    if (random.chance(odds.commit)) throw new InjectedFault("the connection to the database was lost");
  };
  return {
    async lead() {
      const { stored, commit } = await store.lead();
      return {
        stored,
        async commit(changes) {
          mayFail();
          await commit(changes);
          mayFail();
        },
      };
    },
  };
}
