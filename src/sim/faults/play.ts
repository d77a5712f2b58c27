import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { selectorFor } from "../../core/model/labels.ts";
import type { RoleSpec } from "../../core/model/specs.ts";
import { roleOf } from "../job.ts";
import { MemoryProvider } from "../memory-outside.ts";
import { Random } from "../random.ts";
import { World } from "../world.ts";
import { type BlackoutKind, CATCH_UP_MS } from "./blackout.ts";
import { Audit } from "./checkers/audit.ts";
import type { Complain } from "./checkers/findings.ts";
import { checkNothingLeft } from "./checkers/leftovers.ts";
import { LINK } from "./devices.ts";
import { arrangeMishaps } from "./mishaps.ts";
import type { Scene } from "./scene.ts";
import { STEERINGS } from "./steerings.ts";
import type { Strike } from "./strikes.ts";
import { BLACKOUTS, DEVICE_STRIKES, PROVIDER_STRIKES, STRIKES, type Target } from "./strikes.ts";
import { traceWorld } from "./trace.ts";
import { CALM, LONGEST_DELAY_MS, Network, type Odds, unreliableStore } from "./unreliable.ts";
import { Users } from "./users.ts";

/** Longer than a Job's longest back-off. */
const QUIET_MS = 11 * MINUTE;
/** No scene has work enough to preempt one group this often. */
const ENDLESS = 500;

export interface PlayTerms {
  readonly seed: number;
  /** Calls, events and commits arrive at once, and providers do not fail. */
  readonly reliable: boolean;
  /** When Berth restarts or reloads its config with no time lost, in order. */
  readonly restartsAt: readonly number[];
  readonly complain: Complain;
  readonly count: (name: string) => void;
  readonly trace: ((line: string) => void) | undefined;
  /** Whether there is no point in going on. */
  readonly failed: () => boolean;
}

/** One world's way through a scene: jobs and faults for a while, then calm until all that can run has. */
export class Play implements Target {
  readonly world: World;
  readonly scene: Scene;
  readonly audit: Audit;
  readonly users: Users;
  /** When each arrival and strike comes. */
  readonly eventsAt: number[] = [];
  readonly #terms: PlayTerms;
  readonly #odds: Odds = { ...CALM };
  readonly #networkRandom: Random;
  #restarts = 0;
  #busyUntil = 0;
  #up = false;
  #network: Network | undefined;

  constructor(scene: Scene, terms: PlayTerms) {
    const { seed, reliable, complain, count } = terms;
    const { nodes, settings, pools, tickMs, longestStopMs } = scene;
    const world = new World(nodes, settings, scene.startAt);
    const lagMs = reliable ? 0 : LONGEST_DELAY_MS + tickMs;
    world.cluster.claimsLagMs = reliable ? 0 : Random.keyed(seed, "claims").pick([0, 50, 2 * SECOND]);
    this.world = world;
    this.scene = scene;
    this.#terms = terms;
    this.#networkRandom = Random.keyed(seed, "network");
    this.audit = new Audit(world, {
      settings,
      pools,
      lagMs,
      settleMs: 2 * MINUTE + 2 * longestStopMs,
      complain,
    });
    this.users = new Users(world, this.audit.evidence.witness, seed, terms.trace);
    this.users.producers.onSubmit = (submission) => this.audit.vendorTasks.checkSubmission(submission);
    for (const { name, source } of settings.pools)
      if (source.kind === "provider") world.outside.providers.set(name, new MemoryProvider(pools[name] ?? 0));
    const preemptions = new Map<number, number>();
    world.scheduler.subscribe(({ history }) => {
      for (const { event, groupId } of history) {
        count(event);
        if (event !== "Preempted") continue;
        preemptions.set(groupId, (preemptions.get(groupId) ?? 0) + 1);
        if (preemptions.get(groupId) === ENDLESS)
          complain("nothing-stranded", `group ${groupId} is preempted without end`);
      }
    });
    if (terms.trace) traceWorld(world, terms.trace);
    arrangeMishaps(world, this.audit, seed, this.#odds, count);
  }

  async run(): Promise<void> {
    this.#arrange();
    this.#start();
    if (!(await this.#runUntilQuiet())) return;
    this.audit.conclude();
    if (this.#terms.failed()) return;
    for (const run of this.audit.evidence.witness.runs) this.users.delete(run);
    await this.#pass(16 * MINUTE);
    if (this.#terms.failed()) return;
    checkNothingLeft(this.audit.evidence, this.world);
    await this.#checkAllRoomIsFree();
  }

  after(ms: number, action: () => void): number {
    const at = this.world.clock.now() + ms;
    this.#busyUntil = Math.max(this.#busyUntil, at);
    this.world.clock.at(at, action);
    return at;
  }

  crash(downMs: number): void {
    if (!this.#up) return;
    this.#up = false;
    this.#terms.trace?.("Berth crashes");
    this.world.crash();
    this.audit.evidence.books.down("crash");
    this.after(downMs, () => this.#start());
  }

  cutOff(kind: BlackoutKind, ms: number): void {
    const { books } = this.audit.evidence;
    if (!this.#network?.cutOff(kind, ms, () => books.up())) return;
    books.down("blackout");
    this.after(ms + CATCH_UP_MS, () => {});
  }

  #arrange(): void {
    const { reliable } = this.#terms;
    const { arrivals, strikes, steerings = 0, spells } = this.scene;
    const { wholeGangs } = this.audit;
    for (const arrival of arrivals)
      this.eventsAt.push(this.after(arrival.at, () => this.users.submit(arrival)));
    const kinds = Object.entries({
      ...STRIKES,
      ...(!reliable && { ...PROVIDER_STRIKES, ...BLACKOUTS }),
      ...(this.scene.nodes.some(({ inventory }) => inventory) && DEVICE_STRIKES),
    });
    for (let i = 0; i < strikes; i++) this.#arrangeStrike(`strike ${i}`, kinds);
    for (let i = 0; i < steerings; i++) this.#arrangeStrike(`steering ${i}`, Object.entries(STEERINGS));
    for (const { from, until, odds } of spells) {
      this.after(from, () => {
        Object.assign(this.#odds, odds);
        wholeGangs.calmSince = Infinity;
        // Polls can be lost too, and a pool with no recent figures gives out nothing.
        this.audit.idleRoom.disturbPools(this.world.clock.now() + until - from + LONGEST_DELAY_MS);
      });
      this.after(until, () => {
        Object.assign(this.#odds, CALM);
        wholeGangs.calmSince = this.world.clock.now() + 3 * LONGEST_DELAY_MS;
      });
    }
  }

  #arrangeStrike(key: string, kinds: readonly (readonly [string, Strike])[]): void {
    const { seed, count, trace } = this.#terms;
    const random = Random.keyed(seed, key);
    const [name, strike] = random.pick(kinds);
    const at = this.after(random.int(0, this.scene.stormMs), () => {
      count(name);
      trace?.(`fault: ${name}`);
      strike(this, random);
    });
    this.eventsAt.push(at);
  }

  /** Until no pod has run for a good while. False if the play has failed. */
  async #runUntilQuiet(): Promise<boolean> {
    const { clock } = this.world;
    const { witness } = this.audit.evidence;
    const { sampleMs, longestMs, startAt = 0 } = this.scene;
    const lastAt = startAt + longestMs;
    const isQuiet = (since: number): boolean =>
      this.#busyUntil < since &&
      witness.runs.every(({ running, changedAt }) => running.size === 0 && changedAt < since);
    while (!isQuiet(clock.now() - Math.max(QUIET_MS, sampleMs))) {
      await this.#pass(sampleMs);
      if (clock.now() > lastAt) this.#terms.complain("nothing-stranded", "the jobs never end");
      if (this.#terms.failed() || clock.now() > lastAt) return false;
      await this.audit.sample();
    }
    return true;
  }

  /** Room that Berth still counts as taken would keep out a gang that needs every node and pool whole. */
  async #checkAllRoomIsFree(): Promise<void> {
    const nodes = [...this.world.cluster.nodes.values()].filter(({ cordoned }) => !cordoned);
    if (nodes.length === 0) return;
    // Only its own selectors let a gang span flavors.
    const pinned = (name: string): Partial<RoleSpec> =>
      this.scene.settings.layout.flavors?.length
        ? { nodeRules: { required: [[{ labels: selectorFor({ "kubernetes.io/hostname": name }) }]] } }
        : {};
    const pods = nodes.map(({ name, capacity: { [LINK]: _, ...own } }) => roleOf(own, pinned(name)));
    const pools = { once: this.scene.pools, each: {}, require: {} };
    const whole = this.users.submit({
      jobs: [{ name: "whole", namespace: "default", pods, pools, runMs: SECOND }],
    });
    await this.#pass(2 * SECOND + 20 * this.scene.tickMs);
    if (whole.verdict !== "Succeeded") this.#terms.complain("nothing-left", "some room has leaked");
  }

  #start(): void {
    const { clock, cluster, store, outside } = this.world;
    const { reliable } = this.#terms;
    const random = this.#networkRandom;
    const network = new Network(clock, random, this.#odds, this.scene.tickMs);
    this.#network = network;
    this.#up = true;
    this.#terms.trace?.("Berth starts");
    this.world.start(
      reliable ? cluster : network.toCluster(cluster),
      unreliableStore(store, random, reliable ? CALM : this.#odds, this.audit.evidence.books),
      reliable ? outside : network.toOutside(outside),
      reliable ? clock : network.clock,
    );
  }

  async #pass(ms: number): Promise<void> {
    const { restartsAt, failed } = this.#terms;
    const until = this.world.clock.now() + ms;
    for (
      let at = restartsAt[this.#restarts];
      at !== undefined && at <= until;
      at = restartsAt[++this.#restarts]
    ) {
      await this.world.run(at, failed);
      if (this.#up) await this.#restart(this.#restarts % 2 === 1);
    }
    await this.world.run(until, failed);
  }

  /** The checkers are not told, since it must make no difference to them. */
  async #restart(reload: boolean): Promise<void> {
    const { world, scene } = this;
    world.crash();
    await world.run(world.clock.now());
    if (reload) world.scheduler.configure({ ...scene.settings });
    this.#start();
  }
}
