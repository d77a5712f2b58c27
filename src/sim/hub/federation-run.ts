import type { Settings } from "../../engine/ports/settings.ts";
import { Dispatcher } from "../../hub/dispatch/dispatcher.ts";
import { applyUpdate, cancel, submit } from "../../hub/dispatch/life.ts";
import { register, report } from "../../hub/dispatch/registry.ts";
import type { RuleSpec } from "../../hub/selection/rules.ts";
import { shapeOf } from "../job.ts";
import { Random } from "../random.ts";
import type { JobResult } from "../replay.ts";
import type { Arrival } from "../workload.ts";
import type { Member } from "./federation.ts";
import { Site } from "./site.ts";

/**
 * One workload through the hub's own dispatcher, to clusters that each run the engine. Their clocks move in step,
 * from one arrival or report to the next. Agents accept at once, so only reports are ever out of date.
 */
export class FederationRun {
  readonly sites: readonly Site[];
  readonly results: JobResult[] = [];
  readonly #dispatcher: Dispatcher;

  constructor(members: readonly Member[], selection: readonly RuleSpec[], settings: Settings, seed: number) {
    const random = new Random(seed);
    const nothing = { clusters: [], tokens: [], jobs: [], lastSequence: 0 };
    const hubSettings = {
      selection,
      acceptWithinMs: Infinity,
      quietAfterMs: Infinity,
      moveAfterMs: Infinity,
    };
    this.#dispatcher = new Dispatcher(nothing, hubSettings, 0, () => random.next());
    this.sites = members.map((member) => new Site(member, settings));
    for (const { name } of members) register(this.#dispatcher, name, "");
  }

  /** @param onProgress told how many jobs have been submitted */
  async run(jobs: readonly Arrival[], onProgress?: (jobs: number) => void): Promise<void> {
    for (const job of jobs) {
      onProgress?.(this.results.length);
      await this.#reportUntil(job.submitAt);
      await this.#cycle(job.submitAt, () => this.#submit(job));
    }
    // Those that wait at the hub have their chance for as long as anything still runs, and one report more.
    const longestGapMs = Math.max(...this.sites.map(({ member }) => member.reportEvery));
    for (let busy = true; busy && this.#waiting; ) {
      busy = this.#running;
      await this.#reportUntil(this.#dispatcher.now + longestGapMs);
      busy ||= this.#running;
    }
    for (const { world } of this.sites) {
      await world.run(Infinity);
      world.crash();
    }
  }

  get #waiting(): boolean {
    return this.#dispatcher.line.countOf(null) > 0;
  }

  get #running(): boolean {
    return this.sites.some(({ world }) => world.scheduler.groups().some(({ state }) => state === "running"));
  }

  /** While no job waits at the hub, a report that is replaced before the next arrival is not made at all. */
  async #reportUntil(time: number): Promise<void> {
    const dueAt = (site: Site): number => {
      const next = Math.max(
        site.reportedAt + site.member.reportEvery,
        site.reportBefore(this.#dispatcher.now),
      );
      return this.#waiting ? next : Math.max(next, site.reportBefore(time));
    };
    for (;;) {
      const site = this.sites.reduce((a, b) => (dueAt(b) < dueAt(a) ? b : a));
      const at = Math.max(dueAt(site), this.#dispatcher.now);
      if (at > time) return;
      site.reportedAt = site.reportBefore(at);
      await this.#cycle(at, async () => report(this.#dispatcher, site.member.name, await site.state()));
    }
  }

  #submit(job: Arrival): void {
    const id = `${this.results.push({ job, stays: [], estimate: undefined, stuck: undefined }) - 1}`;
    const { name, namespace, pods, topology = {}, limitMs } = job;
    const terms = {
      attributes: { pods: pods.length },
      shapes: [shapeOf(name, pods, { topology })],
      timeLimitMs: limitMs,
    };
    const anonymous = { kind: "batch/v1/Job", submitter: null, key: null, digest: null };
    const record = submit(this.#dispatcher, { id, name, namespace, ...anonymous, terms, cargo: {} });
    // No node is ever added here, and to let it wait would call for every report.
    const { verdicts } = this.#dispatcher.changes.decisions.at(-1)!.decision;
    if (verdicts.every(({ outcome }) => outcome === "unfit")) cancel(this.#dispatcher, record);
  }

  async #cycle(time: number, act: () => unknown): Promise<void> {
    const dispatcher = this.#dispatcher;
    const say = ({ member }: Site, id: string, state: "accepted" | "queued" | "succeeded") =>
      applyUpdate(dispatcher, member.name, dispatcher.jobs.get(id)!.record, { state });
    for (const { world } of this.sites) await world.run(time);
    dispatcher.begin(time);
    for (const site of this.sites) for (const id of site.ended.splice(0)) say(site, id, "succeeded");
    await act();
    for (const { id, state, cluster } of dispatcher.end().jobs.values()) {
      if (state !== "assigned") continue;
      const site = this.sites.find(({ member }) => member.name === cluster)!;
      say(site, id, "accepted");
      site.start(id, this.results[Number(id)]!);
      say(site, id, "queued");
    }
  }
}
