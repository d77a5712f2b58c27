import { SECOND } from "../core/base/duration.ts";
import { QueuePace } from "../core/queue/queue-pace.ts";
import type { ProbeReport, Task } from "../engine/ports/probe.ts";
import type { World } from "./world.ts";

export const POLL_MS = 10 * SECOND;

/** One task's way through a vendor's queue. */
export class QueuedTask {
  readonly id: string;
  readonly readyAt: number;
  /** When each task ahead ends, and last of all this one. */
  readonly #ends: number[] = [];
  readonly #fails: boolean;

  /** @param runsMs of the tasks ahead, the first of which has just begun, and then its own */
  constructor(id: string, submittedAt: number, runsMs: readonly number[], fails = false) {
    this.id = id;
    this.readyAt = submittedAt;
    for (const ms of runsMs) {
      this.readyAt += ms;
      this.#ends.push(this.readyAt);
    }
    this.#fails = fails;
  }

  /** All that the vendor tells of it. */
  look(now: number): Task {
    const position = this.#ends.filter((end) => end > now).length - 1;
    if (position > 0) return { id: this.id, state: "queued", position };
    return { id: this.id, state: position === 0 ? "running" : this.#fails ? "failed" : "completed" };
  }
}

/** Plays a producer's probe, for as long as its pod is there and until Berth says that it is done. */
export function probe(
  world: World,
  podUid: string,
  task: QueuedTask,
  onDone: () => void,
  earlySigmas?: number,
): void {
  const { clock, cluster, scheduler } = world;
  const pace = new QueuePace();
  let final = false;
  const poll = async (): Promise<void> => {
    if (!cluster.pods.has(podUid)) return;
    const now = clock.now();
    const seen = task.look(now);
    pace.observe(now, seen.position ?? 0);
    const untilMs = pace.untilMs(now, 1, earlySigmas);
    const estimateSeconds = untilMs === undefined ? undefined : untilMs / SECOND;
    const report: ProbeReport = { tasks: [seen], settled: true, signalled: false, final, estimateSeconds };
    const reply = await scheduler.report(podUid, report).catch(() => undefined);
    final ||= reply?.producerExited ?? false;
    if (reply?.done) onDone();
    else clock.at(clock.now() + POLL_MS, () => void poll());
  };
  void poll();
}
