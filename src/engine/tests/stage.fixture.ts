import { parseDuration } from "../../core/base/duration.ts";
import { NODE_POLICIES } from "../../core/match/node-policy.ts";
import { STRATEGIES } from "../../core/queue/strategy.ts";
import { type Job, JobRun, nodeOf, roleOf, shapeOf } from "../../sim/job.ts";
import { World } from "../../sim/world.ts";
import { DEFAULT_SETTINGS } from "../ports/settings.ts";
import { Scheduler } from "../scheduler.ts";

export const GPU = "nvidia.com/gpu";
export const ms = (text) => parseDuration(text);
export const gpus = (count, rest?) => roleOf({ [GPU]: count }, rest);
export const cpus = (count, rest?) => roleOf({ cpu: count * 1000 }, rest);
export const shape = shapeOf;
export const times = (count, role) => new Array(count).fill(role);

/** Nodes `n0`, `n1`, … */
export function nodes(count, { gpu = 0, cpu = 64 }, labels = (_index) => ({})) {
  return Array.from({ length: count }, (_, i) => nodeOf(`n${i}`, { cpu: cpu * 1000, [GPU]: gpu }, labels(i)));
}

type JobOptions = Partial<Job> & { runs?: string; limit?: string; stops?: string };

/** A world to act out one situation in. Each step waits until the scheduler has nothing more to do. */
export class Stage extends World {
  /** Everything that happened to pods, as `{at, what, pod, node}`. */
  readonly log = [];
  /** The groups that are over, in the order in which Berth said so. */
  readonly ended = [];
  readonly history = [];
  readonly #settings;
  #uids = 0;

  constructor(
    cluster,
    {
      strategy = "easy",
      depth = 2,
      nodePolicy = "pack",
      shortestFirst = false,
      levels = [],
      scope = [],
      ...rest
    } = {},
  ) {
    const policy = {
      strategy: STRATEGIES[strategy](depth),
      nodePolicy: NODE_POLICIES[nodePolicy],
      shortestFirst,
    };
    const settings = { ...DEFAULT_SETTINGS, policy, layout: { levels, scope }, ...rest };
    super(cluster, settings);
    this.#settings = settings;
    this.#listen();
    this.start();
  }

  #listen() {
    this.scheduler.subscribe(({ groups, history }) => {
      this.ended.push(...groups.filter(({ endedAt }) => endedAt !== undefined));
      this.history.push(...history);
    });
  }

  /** A job whose pods are not made yet. */
  plan(name, pods, { runs, limit, stops = "0s", ...rest }: JobOptions = {}) {
    const job = {
      name,
      namespace: "default",
      pods,
      runMs: runs ? ms(runs) : Infinity,
      limitMs: limit && ms(limit),
      stopMs: ms(stops),
      ...rest,
    };
    return new JobRun(job, `${name}.${++this.#uids}`, this.cluster, this.clock, (pod, what) =>
      this.log.push({ at: this.clock.now(), what, group: name, pod: pod.name, node: pod.node }),
    );
  }

  async job(name, pods, options?: JobOptions) {
    const run = this.plan(name, pods, options).start();
    await this.pass();
    return run;
  }

  /** A pod with no controller: another scheduler's, unless it is given marks. */
  async pod(name, role, { runs = undefined, stops = "0s", ...fields } = {}) {
    const pod = {
      uid: name,
      namespace: "default",
      name,
      labels: {},
      role,
      createdAt: this.clock.now(),
      phase: "live",
      started: fields.node !== undefined,
      priority: 0,
      fixed: false,
      ...fields,
    };
    if (fields.marks) pod.marks = { topology: {}, preemptible: false, preempts: true, ...fields.marks };
    const observe = (seen, what) =>
      this.log.push({ at: this.clock.now(), what, group: name, pod: name, node: seen.node });
    this.cluster.create(pod, { runMs: runs ? ms(runs) : Infinity, stopMs: ms(stops), observe });
    await this.pass();
  }

  /** Lets Berth answer a call. */
  async answer(call) {
    await this.pass();
    return call;
  }

  query(shapes, { limit = undefined, ...rest } = {}) {
    const inquiry = { namespace: "default", shapes, timeLimitMs: limit && ms(limit), priority: 0, ...rest };
    return this.answer(this.scheduler.capacity.query(inquiry));
  }

  hold(id, shapes, { ttl = "10m", limit = undefined, ...rest } = {}) {
    const request = {
      id,
      namespace: "default",
      shapes,
      ttlMs: ms(ttl),
      timeLimitMs: limit && ms(limit),
      ...rest,
    };
    return this.answer(this.scheduler.capacity.hold(request));
  }

  holds() {
    return this.answer(this.scheduler.capacity.holds());
  }

  pass(duration = "0s") {
    return this.run(this.clock.now() + ms(duration));
  }

  /** In a new process, which knows only what was stored. */
  async restart(downFor = "0s") {
    this.crash();
    this.scheduler = new Scheduler(this.#settings);
    this.#listen();
    await this.pass(downFor);
    this.start();
    await this.pass();
  }

  /** The newest live group of that name, or else the last to end. */
  group(name) {
    const live = this.scheduler.groups().filter((group) => group.name === name);
    return live.sort((a, b) => b.id - a.id)[0] ?? this.ended.findLast((group) => group.name === name);
  }

  /** The live groups of that name, oldest first. */
  runs(name) {
    return this.scheduler
      .groups()
      .filter((group) => group.name === name)
      .sort((a, b) => a.id - b.id);
  }

  /** The nodes of a job's live, bound pods, sorted. */
  where(name) {
    const pods = [...this.cluster.pods.values()].map(({ pod }) => pod);
    const own = pods.filter((pod) => (pod.marks?.group ?? pod.name) === name && pod.goneBy === undefined);
    return own.flatMap((pod) => pod.node ?? []).sort();
  }

  /** When a job's first pod was bound. */
  startOf(name) {
    return this.log.find(({ what, group }) => what === "bound" && group === name)?.at;
  }

  /** The jobs that something happened to, in order, each once. */
  jobsThat(what) {
    return [...new Set(this.log.filter((entry) => entry.what === what).map(({ group }) => group))];
  }
}
