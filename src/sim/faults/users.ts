import { JobRun } from "../job.ts";
import type { Job } from "../job-spec.ts";
import type { Script } from "../memory-cluster.ts";
import type { World } from "../world.ts";
import { Run } from "./checkers/run.ts";
import type { Decision } from "./checkers/twins.ts";
import type { Witness } from "./checkers/witness.ts";
import { Producers } from "./producers.ts";
import type { Arrival } from "./scene.ts";

/** Submits and deletes a trial's Jobs, and plays what their pods do. */
export class Users {
  /** What was done to their pods. */
  readonly decisions: Decision[] = [];
  readonly producers: Producers;
  readonly #world: World;
  readonly #witness: Witness;
  readonly #trace: ((line: string) => void) | undefined;
  #jobs = 0;

  constructor(world: World, witness: Witness, seed: number, trace?: (line: string) => void) {
    this.#trace = trace;
    this.#world = world;
    this.#witness = witness;
    this.producers = new Producers(world, seed);
  }

  submit({ jobs, gapMs = 0, ttlMs }: Omit<Arrival, "at">): Run {
    const { clock } = this.#world;
    const run = new Run(jobs, clock.now());
    this.#witness.add(run);
    if (run.early) clock.at(run.job.timing?.notBefore ?? 0, () => this.#witness.open(run));
    for (const [i, job] of jobs.entries()) {
      if (i * gapMs === 0) this.#create(run, job, ttlMs);
      else clock.at(clock.now() + i * gapMs, () => run.overAt === undefined && this.#create(run, job, ttlMs));
    }
    return run;
  }

  delete({ jobs }: Run): void {
    for (const job of jobs) job.delete();
  }

  #create(run: Run, job: Job, ttlMs: number | undefined): void {
    const { cluster, clock } = this.#world;
    const uid = `job${++this.#jobs}`;
    this.#trace?.(`${uid} is ${JSON.stringify({ ...job, pods: job.pods.map(({ requests }) => requests) })}`);
    const observe: Script["observe"] = (pod, what) => {
      if (what === "bound" || what === "evicted" || what === "expired")
        this.decisions.push({ at: clock.now(), what: `${pod.name} of ${uid} is ${what} on ${pod.node}` });
      if (what !== "bound") this.#witness.hear(pod.uid, what);
      if (!pod.marks?.shared?.probed) return;
      if (what === "bound") this.producers.start(pod.uid, pod.name);
      else this.producers.stop(pod.uid);
    };
    const created = new JobRun(job, uid, cluster, clock, observe);
    created.onVerdict = () => {
      // The rest of a gang is no use once one of its Jobs has failed.
      const keptMs = run.verdict === "Failed" && run.specs.length > 1 ? 0 : run.verdict && ttlMs;
      if (keptMs !== undefined) clock.at(clock.now() + keptMs, () => this.delete(run));
    };
    this.#witness.expect(run, uid);
    run.jobs.push(created);
    created.create().start();
  }
}
