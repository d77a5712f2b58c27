import { DAY, MINUTE, SECOND } from "../../core/duration.ts";
import { type JobRun, roleOf } from "../job.ts";
import type { Script } from "../memory-cluster.ts";
import { Random } from "../random.ts";
import { World } from "../world.ts";
import {
  checkNothingKept,
  checkNothingStranded,
  checkNotOverbooked,
  demand,
  PartialGangs,
} from "./checkers.ts";
import { randomJob, randomNodes, randomSettings } from "./scene.ts";
import { LONGEST_DELAY_MS, type Odds, UnreliableCluster, unreliableStore } from "./unreliable.ts";

const STORM_MS = 15 * MINUTE;
/** A pod's grace, the minute for which a replacement is waited for, and the slowest calls to undo the rest. */
const PARTIAL_MS = 3 * MINUTE;

/** How often each kind of thing happened, so that a batch can show that it tested something. */
export type Tally = Record<string, number>;

/** One seed's run: jobs and faults for a while, then calm until all that can run has. Throws on a violation. */
export async function runTrial(seed: number, tally: Tally = {}): Promise<void> {
  try {
    await new Trial(seed, tally).run();
  } catch (cause) {
    throw new Error(`seed ${seed}: ${(cause as Error).message}`, { cause });
  }
}

class Trial {
  readonly #random: Random;
  readonly #world: World;
  readonly #odds: Odds;
  readonly #tally: Tally;
  readonly #runs: JobRun[] = [];
  readonly #partial = new PartialGangs();
  #violation: unknown;
  #up = false;

  constructor(seed: number, tally: Tally) {
    const random = new Random(seed);
    const odds = (): number => random.pick([0, 0.02, 0.1]);
    this.#random = random;
    this.#tally = tally;
    this.#world = new World(randomNodes(random), randomSettings(random));
    this.#odds = { late: odds(), lost: odds(), stale: odds(), commit: odds() / 4 };
    this.#world.scheduler.subscribe(({ history }) => {
      for (const { event } of history) this.#count(event);
    });
  }

  async run(): Promise<void> {
    const { clock, cluster } = this.#world;
    const random = this.#random;
    const refusals = random.pick([0, 0.05, 0.2]);
    cluster.admit = () => (random.chance(refusals) ? "refused by a webhook" : undefined);
    this.#start();
    for (let i = random.int(5, 25); i > 0; i--)
      clock.at(random.int(0, STORM_MS), () => this.#submit(`j${i}`));
    for (let i = random.int(0, 20); i > 0; i--) clock.at(random.int(0, STORM_MS), () => this.#strike());
    await this.#pass(STORM_MS + 2 * MINUTE);

    Object.assign(this.#odds, { late: 0, lost: 0, stale: 0, commit: 0 });
    cluster.admit = undefined;
    await this.#pass(3 * LONGEST_DELAY_MS);
    for (
      let quietMs = 0;
      quietMs < 2 * PARTIAL_MS;
      quietMs = this.#anyRunning() ? 0 : quietMs + 10 * SECOND
    ) {
      await this.#pass(10 * SECOND);
      this.#partial.check(cluster, this.#runs, clock.now(), PARTIAL_MS);
      demand(clock.now() < DAY, () => "the jobs never end");
    }
    checkNothingStranded(cluster, this.#runs);

    for (const run of this.#runs) run.delete();
    await this.#pass(11 * MINUTE);
    checkNothingKept(this.#world);
    await this.#checkAllRoomIsFree();
  }

  /** Room that Berth still counts as taken would keep out a gang that needs every node whole. */
  async #checkAllRoomIsFree(): Promise<void> {
    const nodes = [...this.#world.cluster.nodes.values()].filter(({ cordoned }) => !cordoned);
    const pods = nodes.map(({ capacity }) => roleOf(capacity));
    const whole = this.#world.submit({ name: "whole", namespace: "default", pods, runMs: SECOND });
    await this.#pass(2 * SECOND);
    demand(whole.pods.size === 0, () => "some room has leaked");
  }

  #start(): void {
    const { clock, cluster, store } = this.#world;
    this.#up = true;
    this.#world.start(
      new UnreliableCluster(cluster, clock, this.#random, this.#odds),
      unreliableStore(store, this.#random, this.#odds),
    );
  }

  #submit(name: string): void {
    const observe: Script["observe"] = ({ node }, what) => {
      try {
        if (what === "bound") checkNotOverbooked(this.#world.cluster, node!);
      } catch (violation) {
        this.#violation ??= violation;
      }
    };
    this.#runs.push(this.#world.submit(randomJob(this.#random, name), observe));
  }

  #strike(): void {
    const { clock, cluster } = this.#world;
    const random = this.#random;
    const soon = (action: () => void): unknown => clock.at(clock.now() + random.int(1, MINUTE), action);
    const pod = random.pick([...cluster.pods.values()])?.pod;
    const node = random.pick([...cluster.nodes.values()]);
    const run = random.pick(this.#runs);
    const faults: Record<string, () => unknown> = {
      crash: () => {
        if (!this.#up) return;
        this.#up = false;
        this.#world.crash();
        soon(() => this.#start());
      },
      // Right after an arrival is when bindings are in flight.
      "crash while binding": () => {
        this.#submit(`k${this.#runs.length}`);
        clock.at(clock.now() + random.int(1, 50), faults.crash!);
      },
      "pod deleted": () => pod && cluster.stop(pod.uid, "deleted"),
      "pod failed": () => pod?.node && cluster.finish(pod.uid, "failed"),
      "job deleted": () => run?.delete(),
      "job made again": () => {
        run?.delete();
        if (run) this.#submit(run.job.name);
      },
      "node lost": () => {
        if (!node) return;
        cluster.removeNode(node.name);
        for (const { pod } of [...cluster.pods.values()])
          if (pod.node === node.name) cluster.stop(pod.uid, "deleted");
        if (random.chance(0.7)) soon(() => cluster.setNode(node));
      },
      "node cordoned": () => node && cluster.setNode({ ...node, cordoned: !node.cordoned }),
    };
    const [name, fault] = random.pick(Object.entries(faults));
    this.#count(name);
    fault();
  }

  #anyRunning(): boolean {
    return [...this.#world.cluster.pods.values()].some(({ pod }) => pod.node !== undefined);
  }

  async #pass(ms: number): Promise<void> {
    await this.#world.run(this.#world.clock.now() + ms, () => this.#violation !== undefined);
    if (this.#violation) throw this.#violation;
  }

  #count(name: string): void {
    this.#tally[name] = (this.#tally[name] ?? 0) + 1;
  }
}
