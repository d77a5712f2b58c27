import { describeCluster } from "../../agent/describe.ts";
import type { Settings } from "../../engine/ports/settings.ts";
import type { Document } from "../../hub/records.ts";
import type { JobResult, Stay } from "../replay.ts";
import { World } from "../world.ts";
import type { Member } from "./federation.ts";

/** One simulated cluster: the production engine, and what its agent would see and say. */
export class Site {
  readonly member: Member;
  readonly world: World;
  readonly results: JobResult[] = [];
  /** The hub's ids of the jobs that have ended, until it is told. */
  readonly ended: string[] = [];
  reportedAt = -Infinity;

  constructor(member: Member, settings: Settings) {
    this.member = member;
    this.world = new World(member.nodes, settings).start();
    this.world.cluster.keepsFinishedJobs = false;
  }

  /** The time of its last report that is not after `time`. */
  reportBefore(time: number): number {
    return time - (time % this.member.reportEvery);
  }

  async state(): Promise<Document> {
    const { scheduler, clock } = this.world;
    const asked = Promise.all([scheduler.capacity.plan(), scheduler.capacity.usage()]);
    await this.world.run(clock.now());
    const groups = scheduler.groups();
    const queued = groups
      .filter(({ state }) => state === "queued")
      .map(({ size, pods, requests, timeLimitMs, wait, estimate }) => ({
        size: size ?? pods,
        requests,
        timeLimitMs,
        reason: wait?.reason,
        reserved: estimate?.reserved ?? false,
      }));
    const { price, state } = this.member;
    const [nodes, usage] = await asked;
    const berth = { ...describeCluster({ at: clock.now(), nodes, queued, usage }), ...state.berth };
    const running = groups.filter(({ state }) => state === "running").length;
    return { queued: queued.length, running, price, ...state, berth };
  }

  start(id: string, result: JobResult): void {
    const { job, stays } = result;
    this.results.push(result);
    let running = 0;
    let stay: Stay | undefined;
    const run = this.world.submit(job, ({ node }, what) => {
      if (node === undefined) return;
      const now = this.world.clock.now();
      if (!stay || (what === "bound" && running === 0)) {
        stay = { start: now, end: now, ending: "succeeded", nodes: [] };
        stays.push(stay);
      }
      running += what === "bound" ? 1 : -1;
      stay.end = now;
      if (running === 0 && run.over) this.ended.push(id);
    });
  }
}
