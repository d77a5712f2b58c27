import { DAY, HOUR, MINUTE, SECOND } from "../core/base/duration.ts";
import type { Settings } from "../engine/ports/settings.ts";
import { type Job, type JobRun, nodeOf, roleOf } from "./job.ts";
import { POLL_MS, probe, QueuedTask } from "./producer.ts";
import { Random } from "./random.ts";
import { World } from "./world.ts";

// Hybrid jobs wait for nodes and in a vendor's queue, on a busy cluster, under several ways of joining the two waits.

const NODES = 128;
const SPAN_MS = 7 * DAY;
const LOAD = 0.7;
const WIDEST = 32;
/** The part of the background jobs that is preemptible. */
const PREEMPTIBLE = 0.2;
const CONSUMERS = 15;
const WORK_MS = 10 * MINUTE;
/** Time limits: for the work and the last two tasks, or for the work and the whole queue. */
const LIMIT_MS = { released: 45 * MINUTE, ungated: 3 * HOUR };
/** A log-normal with σ = 1 has this mean, for a median of 1. */
const MEAN_PER_MEDIAN = Math.exp(0.5);
const NODE = { cpu: 64_000 };
const POD = roleOf(NODE);

const POLICIES = ["ungated", "gated", "preempting", "standby"] as const;
type Policy = (typeof POLICIES)[number];

export interface TwoQueueFigures {
  hybridJobs: number;
  /** Consumers on nodes before the result is ready. */
  idleNodeHours: number;
  /** From the result being ready to the consumers' start, or nothing where they were there first. */
  meanStartLagSeconds: number;
  /** Evictions of ordinary gangs. */
  preemptions: number;
  /** Evictions of preemptible gangs, which know that their room is only lent. */
  borrowerEvictions: number;
  /** Of hybrid jobs, from submission to the end. */
  meanTurnaroundSeconds: number;
  /** From submission to the start that ran to the end. */
  meanBackgroundWaitSeconds: number;
}

interface Workload {
  readonly background: readonly { readonly at: number; readonly job: Job }[];
  /** With the run times of the tasks ahead, and then of its own. */
  readonly hybrid: readonly { readonly at: number; readonly tasksMs: readonly number[] }[];
}

/** What can be varied for a trade-off. Anything that is left out is as users get it. */
export interface Variant {
  readonly spanMs?: number;
  /** The mark `berth.dev/front` of the gangs on standby. */
  readonly front?: number;
  /** How many standard deviations before the expected release their room is booked. */
  readonly earlySigmas?: number;
}

export async function compareTwoQueuePolicies(
  settings: Settings,
  seed: number,
  variant: Variant = {},
): Promise<Record<string, TwoQueueFigures>> {
  const figures: Record<string, TwoQueueFigures> = {};
  for (const policy of POLICIES) figures[policy] = await playTwoQueues(settings, seed, policy, variant);
  return figures;
}

export function playTwoQueues(
  settings: Settings,
  seed: number,
  policy: Policy,
  variant: Variant,
): Promise<TwoQueueFigures> {
  return new Site(settings, policy, variant).play(generate(seed, variant));
}

function generate(seed: number, { spanMs = SPAN_MS }: Variant): Workload {
  const random = new Random(seed);
  const arrivals = (everyMs: number): number[] => {
    const times: number[] = [];
    for (let at = random.exponential(everyMs); at < spanMs; at += random.exponential(everyMs))
      times.push(Math.round(at));
    return times;
  };
  const meanNodeMs = ((1 + WIDEST) / 2) * 30 * MINUTE * MEAN_PER_MEDIAN;
  const background = arrivals(meanNodeMs / (LOAD * NODES)).map((at, i) => {
    const runMs = Math.ceil(random.logNormal(30 * MINUTE, 1));
    const limitMs = Math.ceil(runMs * (1 + 2 * random.next()));
    const job = { ...jobOf(`job-${i}`, random.int(1, WIDEST)), runMs, limitMs };
    // Drawn apart, so that the jobs are otherwise the same whatever that part is.
    return { at, job: { ...job, preemptible: Random.keyed(seed, job.name).chance(PREEMPTIBLE) } };
  });
  const taskMs = (): number => Math.ceil(random.logNormal(MINUTE / MEAN_PER_MEDIAN, 1));
  const hybrid = arrivals(HOUR).map((at) => ({
    at,
    tasksMs: Array.from({ length: random.int(10, 60) + 1 }, taskMs),
  }));
  return { background, hybrid };
}

function jobOf(name: string, nodes: number): Job {
  return { name, namespace: "default", pods: Array(nodes).fill(POD), runMs: Infinity };
}

class Site {
  readonly #world: World;
  readonly #policy: Policy;
  readonly #variant: Variant;
  readonly #waits: number[] = [];
  readonly #hybrid: { idleMs: number; lagMs: number; turnaroundMs: number }[] = [];

  constructor(settings: Settings, policy: Policy, variant: Variant) {
    const nodes = Array.from({ length: NODES }, (_, i) => nodeOf(`node-${i}`, NODE));
    const plain = { layout: { levels: [], scope: [] }, prologue: false, pools: [], forecastDepth: 0 };
    this.#world = new World(nodes, { ...settings, ...plain, victims: "own" }).start();
    this.#policy = policy;
    this.#variant = variant;
  }

  async play({ background, hybrid }: Workload): Promise<TwoQueueFigures> {
    const world = this.#world;
    const evicted: number[] = [];
    const borrowers = new Set(background.flatMap(({ job }) => (job.preemptible ? job.name : [])));
    const borrowerIds = new Set<number>();
    world.scheduler.subscribe(({ groups, history }) => {
      for (const { id, name } of groups) if (borrowers.has(name)) borrowerIds.add(id);
      for (const { event, groupId } of history) if (event === "Preempted") evicted.push(groupId);
    });
    for (const [i, { at, job }] of background.entries()) {
      world.clock.at(at, () => this.#submit(job, () => (this.#waits[i] = world.clock.now() - at)));
    }
    for (const [i, { at, tasksMs }] of hybrid.entries())
      world.clock.at(at, () => this.#submitHybrid(`hybrid-${i}`, tasksMs));
    await world.run(Infinity);
    world.crash();

    const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);
    const meanSeconds = (values: readonly number[]): number => sum(values) / values.length / SECOND;
    return {
      hybridJobs: this.#hybrid.length,
      idleNodeHours: (CONSUMERS * sum(this.#hybrid.map(({ idleMs }) => idleMs))) / HOUR,
      meanStartLagSeconds: meanSeconds(this.#hybrid.map(({ lagMs }) => lagMs)),
      preemptions: evicted.filter((id) => !borrowerIds.has(id)).length,
      borrowerEvictions: evicted.filter((id) => borrowerIds.has(id)).length,
      meanTurnaroundSeconds: meanSeconds(this.#hybrid.map(({ turnaroundMs }) => turnaroundMs)),
      meanBackgroundWaitSeconds: meanSeconds(this.#waits),
    };
  }

  /** The producer submits as it starts, and exits once it has the result. */
  #submitHybrid(name: string, tasksMs: readonly number[]): void {
    const world = this.#world;
    const { clock } = world;
    const { front, earlySigmas } = this.#variant;
    const submittedAt = clock.now();
    let task: QueuedTask;
    const finish = (uids: readonly string[], at: number): unknown =>
      clock.at(at, () => {
        for (const uid of uids) world.cluster.finish(uid, "succeeded");
      });
    const consume = ({ pods }: JobRun): void => {
      const earlyMs = task.readyAt - clock.now();
      const endAt = Math.max(task.readyAt, clock.now()) + WORK_MS;
      this.#hybrid.push({
        idleMs: Math.max(0, earlyMs),
        lagMs: Math.max(0, -earlyMs),
        turnaroundMs: endAt - submittedAt,
      });
      finish([...pods.values()].slice(-CONSUMERS), endAt);
    };
    const produce = ({ pods }: JobRun): void => {
      const uid = pods.get(0)!;
      task = new QueuedTask(name, clock.now(), tasksMs);
      if (this.#policy === "standby") probe(world, uid, task, () => finish([uid], task.readyAt), earlySigmas);
      else finish([uid], task.readyAt);
    };

    if (this.#policy === "ungated" || this.#policy === "standby") {
      const terms =
        this.#policy === "standby"
          ? { limitMs: LIMIT_MS.released, shared: { front } }
          : { limitMs: LIMIT_MS.ungated };
      const run: JobRun = world.submit({ ...jobOf(name, 1 + CONSUMERS), ...terms }, ({ uid }, what) => {
        if (what === "bound" && uid === run.pods.get(0)) produce(run);
        if (what === "bound" && uid === run.pods.get(CONSUMERS)) consume(run);
      });
      return;
    }
    // Neither a producer nor its consumers are ever evicted.
    const priority = this.#policy === "preempting" ? 1 : 0;
    this.#submit({ ...jobOf(`${name}-producer`, 1), priority, preempts: false }, (run) => {
      produce(run);
      const consumers = { ...jobOf(name, CONSUMERS), limitMs: LIMIT_MS.released, priority };
      this.#atFront(task, () => this.#submit(consumers, consume));
    });
  }

  #atFront(task: QueuedTask, release: () => void): void {
    const { clock } = this.#world;
    if ((task.look(clock.now()).position ?? 0) <= 1) release();
    else clock.at(clock.now() + POLL_MS, () => this.#atFront(task, release));
  }

  #submit(job: Job, onStart: (run: JobRun) => void): void {
    const run: JobRun = this.#world.submit(job, ({ uid }, what) => {
      if (what === "bound" && uid === run.pods.get(0)) onStart(run);
    });
  }
}
