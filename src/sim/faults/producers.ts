import { SECOND } from "../../core/base/duration.ts";
import { QueuePace } from "../../core/queue/queue-pace.ts";
import { POLL_MS, QueuedTask } from "../producer.ts";
import { Random } from "../random.ts";
import type { World } from "../world.ts";
import type { Submission } from "./checkers/vendor-tasks.ts";

/** Plays a vendor, and the hook and the probe of each producer. Every producer submits the same one task. */
export class Producers {
  /** By the task's id, which is the UID of the pod that submitted it. */
  readonly submissions = new Map<string, Submission>();
  onSubmit: (submission: Submission) => void = () => {};
  readonly #world: World;
  readonly #seed: number;
  /** By the pod's UID, for each probe that runs: the way to have it report. */
  readonly #probes = new Map<string, () => Promise<void>>();

  constructor(world: World, seed: number) {
    this.#world = world;
    this.#seed = seed;
  }

  start(uid: string, name: string): void {
    const { clock, cluster, scheduler } = this.#world;
    const earlier = (cluster.pods.get(uid)?.briefing?.earlier ?? []).flatMap(
      ({ id }) => this.submissions.get(id) ?? [],
    );
    const own = earlier.find(({ cancelled }) => !cancelled) ?? this.#submit(uid, name);
    const pace = new QueuePace();
    let uncancelled: string[] | undefined;

    const report = async (): Promise<void> => {
      const now = clock.now();
      const task = own.task.look(now);
      pace.observe(now, task.position ?? 0);
      const untilMs = pace.untilMs(now, 1);
      const estimateSeconds = untilMs === undefined ? undefined : untilMs / SECOND;
      const reply = await scheduler
        .report(uid, { tasks: [task], settled: true, signalled: false, estimateSeconds, uncancelled })
        .catch(() => undefined);
      if (reply) own.heardAt ??= clock.now();
      if (reply?.cancel) {
        for (const some of [own, ...earlier])
          some.cancelled ||= some.task.look(clock.now()).state === "queued";
        uncancelled = [];
        await report();
      } else if (reply?.done && this.#probes.delete(uid)) cluster.finish(uid, "succeeded");
    };
    const poll = async (): Promise<void> => {
      if (!cluster.pods.has(uid)) this.#probes.delete(uid);
      if (!this.#probes.has(uid)) return;
      await report();
      if (this.#probes.has(uid)) clock.at(clock.now() + POLL_MS, () => void poll());
    };
    this.#probes.set(uid, report);
    void poll();
  }

  /** A probe reports once more on SIGTERM, and ends. */
  stop(uid: string): void {
    const report = this.#probes.get(uid);
    this.#probes.delete(uid);
    void report?.();
  }

  #submit(uid: string, name: string): Submission {
    const now = this.#world.clock.now();
    const random = Random.keyed(this.#seed, `task ${name} ${now}`);
    const runsMs = Array.from({ length: random.int(1, 6) }, () => random.int(1, 40) * SECOND);
    const submission = { task: new QueuedTask(uid, now, runsMs) };
    this.onSubmit(submission);
    this.submissions.set(uid, submission);
    return submission;
  }
}
