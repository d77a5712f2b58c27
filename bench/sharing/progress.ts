import { sum } from "../../src/core/base/collections.ts";
import { MINUTE } from "../../src/core/base/duration.ts";
import type { ClusterPod } from "../../src/engine/ports/cluster.ts";
import type { Job } from "../../src/sim/job.ts";
import type { Ending } from "../../src/sim/memory-cluster.ts";
import type { World } from "../../src/sim/world.ts";
import { gpusOf } from "./nodes.ts";

const NOTICE_MS = 5 * MINUTE;
const SAVE_MS = 2 * MINUTE;
const LOAD_MS = 2 * MINUTE;

/** A job's time on its nodes, and the part of it that did work which was kept. */
interface Stay {
  readonly start: number;
  end: number;
  readonly keptFrom: number;
  keptUntil: number;
}

/** The job as it would be if it asked for notice, and saved its work on getting it. */
export function withNotice<J extends Job>(job: J): J {
  const limitMs = job.limitMs && job.limitMs + NOTICE_MS;
  return { ...job, limitMs, stopMs: NOTICE_MS, timing: { noticeMs: NOTICE_MS }, checkpointMs: SAVE_MS };
}

/** Submits a job and follows it. A victim that had time to save its work resumes from there, and any other starts over. */
export class Progress {
  readonly job: Job;
  readonly stays: Stay[] = [];
  done = false;
  readonly #world: World;
  readonly #submittedAt: number;
  #leftMs: number;
  #stay: Stay | undefined;

  /** @param onStart told of its first start */
  constructor(world: World, job: Job, onStart?: () => void) {
    this.job = job;
    this.#world = world;
    this.#submittedAt = world.clock.now();
    this.#leftMs = job.runMs;
    world.submit({ ...job, runMs: Infinity }, (pod, what) => {
      if (what === "bound" && this.stays.length === 0) onStart?.();
      if (what === "bound") this.#run(pod);
      else if (pod.node !== undefined) this.#leave(pod, what);
    });
  }

  /** All of its time in line, after evictions too. */
  get waitMs(): number {
    const last = this.stays.at(-1);
    if (!last || !this.done) throw new Error(`${this.job.name} has not finished`);
    return last.end - this.#submittedAt - sum(this.stays, ({ start, end }) => end - start);
  }

  #run({ uid }: ClusterPod): void {
    const { clock, cluster } = this.#world;
    if (!this.#stay) {
      const keptFrom = clock.now() + (this.#leftMs < this.job.runMs ? LOAD_MS : 0);
      const end = keptFrom + this.#leftMs;
      this.#stay = { start: clock.now(), end, keptFrom, keptUntil: end };
      this.stays.push(this.#stay);
    }
    clock.at(this.#stay.end, () => cluster.finish(uid, "succeeded"));
  }

  #leave({ goneBy = 0 }: ClusterPod, ending: Ending): void {
    const stay = this.#stay;
    const now = this.#world.clock.now();
    this.#stay = undefined;
    this.done ||= ending === "succeeded";
    if (!stay || this.done) return;
    const saves = goneBy >= now + SAVE_MS;
    if (this.job.checkpointMs && !saves) throw new Error(`${this.job.name} was evicted without its notice`);
    stay.end = saves ? now + SAVE_MS : now;
    stay.keptUntil = Math.max(stay.keptFrom, saves ? now : 0);
    this.#leftMs -= stay.keptUntil - stay.keptFrom;
  }
}

/** The parts of some GPUs' time, up to `until`, that went to work which was kept, and that were held but lost. */
export function useOf(all: readonly Progress[], gpus: number, until: number): { kept: number; lost: number } {
  const partOf = (spanOf: (stay: Stay) => [number, number]): number =>
    sum(
      all,
      ({ job, stays }) =>
        gpusOf(job) * sum(stays.map(spanOf), ([from, to]) => Math.max(0, Math.min(to, until) - from)),
    ) /
    (gpus * until);
  const kept = partOf(({ keptFrom, keptUntil }) => [keptFrom, keptUntil]);
  return { kept, lost: Math.max(0, partOf(({ start, end }) => [start, end]) - kept) };
}
