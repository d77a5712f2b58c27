import { DAY, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { ClusterPod, Trouble } from "../../engine/ports/cluster.ts";
import type { TenantSpec } from "../../engine/ports/settings.ts";
import { type Job, type JobRun, roleOf } from "../job.ts";
import type { Script } from "../memory-cluster.ts";
import { MemoryProvider } from "../memory-outside.ts";
import { probe, QueuedTask } from "../producer.ts";
import { Random } from "../random.ts";
import { World } from "../world.ts";
import {
  checkLimitsKept,
  checkNothingKept,
  checkNothingStranded,
  checkNotOverbooked,
  checkPoolsSuffice,
  demand,
  PartialGangs,
} from "./checkers.ts";
import { POOLS, randomJob, randomNodes, randomSettings } from "./scene.ts";
import { STRIKES, type Target } from "./strikes.ts";
import { LONGEST_DELAY_MS, Network, type Odds, unreliableStore } from "./unreliable.ts";

const STORM_MS = 15 * MINUTE;
/** A pod's grace, the minute for which a replacement is waited for, and the slowest calls to undo the rest. */
const PARTIAL_MS = 3 * MINUTE;
const STEP_MS = 10 * SECOND;

/** How often each kind of thing happened, so that a batch can show that it tested something. */
export type Tally = Record<string, number>;

/** One seed's run: jobs and faults for a while, then calm until all that can run has. Throws on a violation. */
export async function runTrial(seed: number, tally: Tally = {}): Promise<void> {
  try {
    await new Trial(seed, tally).play();
  } catch (cause) {
    throw new Error(`seed ${seed}: ${(cause as Error).message}`, { cause });
  }
}

class Trial implements Target {
  readonly random: Random;
  readonly world: World;
  readonly runs: JobRun[] = [];
  readonly #tenants: readonly TenantSpec[];
  readonly #odds: Odds;
  readonly #tally: Tally;
  /** `job node`, for each node that a job's pod has judged bad. */
  readonly #bans = new Set<string>();
  #violation: unknown;
  #up = false;

  constructor(seed: number, tally: Tally) {
    const random = new Random(seed);
    const odds = (): number => random.pick([0, 0.02, 0.1]);
    this.random = random;
    this.#tally = tally;
    const [nodes, settings] = [randomNodes(random), randomSettings(random)];
    this.#tenants = settings.sharing?.tenants ?? [];
    this.world = new World(nodes, settings);
    this.#odds = {
      late: odds(),
      lost: odds(),
      stale: odds(),
      commit: odds() / 4,
      refusal: odds(),
      mishap: odds(),
    };
    const { scheduler, cluster, outside } = this.world;
    scheduler.subscribe(({ history }) => {
      for (const { event } of history) this.#count(event);
    });
    for (const name of ["spot", "licence"] as const)
      outside.providers.set(name, new MemoryProvider(POOLS[name]));
    cluster.admit = () => (this.#befalls("refusal", "binding refused") ? "refused by a webhook" : undefined);
    cluster.kubelet = (pod) => this.#mishap(pod);
    outside.check = ({ pods }) => {
      if (!this.#befalls("refusal", "prologue objected")) return undefined;
      return {
        failure: "unhealthy",
        exclude: random.chance(0.7) ? [{ node: random.pick(pods).node, forMs: MINUTE }] : [],
      };
    };
  }

  async play(): Promise<void> {
    await this.#storm();
    await this.#calm();
    const banned = ({ job }: JobRun, node: string): boolean => this.#bans.has(`${job.name} ${node}`);
    checkNothingStranded(this.world.cluster, this.runs, POOLS, this.#tenants, banned);

    for (const run of this.runs) run.delete();
    await this.#pass(16 * MINUTE);
    checkNothingKept(this.world);
    await this.#checkAllRoomIsFree();
  }

  submit(name: string, namespace?: string): void {
    this.run({ ...randomJob(this.random, name), ...(namespace && { namespace }) });
  }

  run(job: Job): void {
    const observe: Script["observe"] = ({ uid, node, marks }, what) => {
      if (what !== "bound") return;
      if (marks!.shared?.probed) this.#produce(uid);
      try {
        checkNotOverbooked(this.world.cluster, node!);
        checkPoolsSuffice(this.world, this.runs, POOLS);
        checkLimitsKept(this.world.cluster, this.runs, this.#tenants);
      } catch (violation) {
        this.#violation ??= violation;
      }
    };
    this.runs.push(this.world.submit(job, observe));
  }

  crash(): void {
    if (!this.#up) return;
    const { clock } = this.world;
    this.#up = false;
    this.world.crash();
    clock.at(clock.now() + this.random.int(1, MINUTE), () => this.#start());
  }

  async #storm(): Promise<void> {
    const { random, world } = this;
    const sometime = (action: () => void): unknown => world.clock.at(random.int(0, STORM_MS), action);
    this.#start();
    for (let i = random.int(5, 25); i > 0; i--) sometime(() => this.submit(`j${i}`));
    for (let i = random.int(0, 25); i > 0; i--) {
      const [name, strike] = random.pick(Object.entries(STRIKES));
      this.#count(name);
      sometime(() => strike(this));
    }
    await this.#pass(STORM_MS + 2 * MINUTE);
  }

  /** Until no pod has run for a good while. */
  async #calm(): Promise<void> {
    const { clock, cluster } = this.world;
    const partial = new PartialGangs();
    for (const fault of Object.keys(this.#odds) as (keyof Odds)[]) this.#odds[fault] = 0;
    await this.#pass(3 * LONGEST_DELAY_MS);
    for (let lastRunAt = clock.now(); clock.now() - lastRunAt < 2 * PARTIAL_MS; ) {
      await this.#pass(STEP_MS);
      partial.check(cluster, this.runs, clock.now(), PARTIAL_MS);
      demand(clock.now() < DAY, () => "the jobs never end");
      if ([...cluster.pods.values()].some(({ pod }) => pod.node !== undefined)) lastRunAt = clock.now();
    }
  }

  /** Room that Berth still counts as taken would keep out a gang that needs every node and pool whole. */
  async #checkAllRoomIsFree(): Promise<void> {
    const nodes = [...this.world.cluster.nodes.values()].filter(({ cordoned }) => !cordoned);
    const pods = nodes.map(({ capacity }) => roleOf(capacity));
    const pools = { once: POOLS, each: {}, require: {} };
    const whole = this.world.submit({ name: "whole", namespace: "default", pods, pools, runMs: SECOND });
    await this.#pass(2 * SECOND);
    demand(whole.pods.size === 0, () => "some room has leaked");
  }

  #start(): void {
    const { clock, cluster, store, outside } = this.world;
    const network = new Network(clock, this.random, this.#odds);
    this.#up = true;
    this.world.start(
      network.toCluster(cluster),
      unreliableStore(store, this.random, this.#odds),
      network.toOutside(outside),
    );
  }

  #produce(uid: string): void {
    const { world, random } = this;
    const runsMs = Array.from({ length: random.int(1, 6) }, () => random.int(1, 40) * SECOND);
    probe(world, uid, new QueuedTask(uid, world.clock.now(), runsMs), () =>
      world.cluster.finish(uid, "succeeded"),
    );
  }

  #mishap({ marks, node }: ClusterPod): Trouble | "stalls" | undefined {
    const kind = this.random.pick(["rejected", "requeue", "bad-node", "stalls"] as const);
    if (!this.#befalls("mishap", `pod ${kind}`)) return undefined;
    if (kind === "bad-node") this.#bans.add(`${marks?.group} ${node}`);
    return kind === "stalls" ? kind : { kind, cause: "failed" };
  }

  #befalls(fault: keyof Odds, name: string): boolean {
    const does = this.random.chance(this.#odds[fault]);
    if (does) this.#count(name);
    return does;
  }

  async #pass(ms: number): Promise<void> {
    await this.world.run(this.world.clock.now() + ms, () => this.#violation !== undefined);
    if (this.#violation) throw this.#violation;
  }

  #count(name: string): void {
    this.#tally[name] = (this.#tally[name] ?? 0) + 1;
  }
}
