import { DAY, HOUR, MINUTE, SECOND } from "../core/base/duration.ts";
import { Ledger } from "../core/quota/ledger.ts";
import type { Clock } from "../engine/ports/clock.ts";
import type { PoolSpec, Settings } from "../engine/ports/settings.ts";
import { type JobRun, nodeOf, roleOf } from "./job.ts";
import { MemoryProvider } from "./memory-outside.ts";
import { Random } from "./random.ts";
import { World } from "./world.ts";

// A cluster's jobs and desktop users race for one licence server's seats, under several ways of knowing about it.

const NODES = 32;
const SEATS = 24;
const SPAN_MS = 7 * DAY;
/** From a pod's binding to its checkout. */
const START_UP_MS = 30 * SECOND;
const CHECKOUT_MS = 2 * MINUTE;
const REPORT_MS = MINUTE;
const POOL = "solver";
const WHOLE_NODE = { cpu: 64_000 };

/** Without a pool, a job that is refused its seats stays on its nodes and keeps asking. With one, it is requeued. */
const POLICIES = {
  ignoring: undefined,
  fixed: { kind: "fixed", capacity: SEATS },
  pushed: { kind: "pushed", ttlMs: 5 * REPORT_MS, checkoutMs: CHECKOUT_MS },
  provider: { kind: "provider", pollMs: 10 * SECOND },
} satisfies Record<string, PoolSpec["source"] | undefined>;

export interface LicenceFigures {
  /** Jobs that need seats and have got them. */
  licensedJobs: number;
  /** Starts at which the checkout was refused. */
  failedStarts: number;
  /** On nodes without seats, but for the start-up of the start that worked. */
  idleNodeHours: number;
  /** Of jobs that need seats, from submission to checkout. */
  meanWaitSeconds: number;
  /** Of the other jobs. */
  meanOtherWaitSeconds: number;
  desktopsRefused: number;
}

interface Use {
  readonly at: number;
  readonly forMs: number;
  readonly seats: number;
  /** None for a desktop. */
  readonly nodes: number;
}

export async function compareLicencePolicies(
  settings: Settings,
  seed: number,
): Promise<Record<string, LicenceFigures>> {
  const uses = generateUses(new Random(seed));
  const figures: Record<string, LicenceFigures> = {};
  for (const [name, source] of Object.entries(POLICIES))
    figures[name] = await new Site(settings, source).play(uses);
  return figures;
}

/** Desktops want about 16 seats in office hours and 3 outside them. Jobs fill about 60% of the nodes, and half want seats. */
function generateUses(random: Random): Use[] {
  const uses: Use[] = [];
  const add = (at: number, medianMs: number, seats: number, nodes: number): unknown =>
    uses.push({ at: Math.round(at), forMs: Math.round(random.logNormal(medianMs, 0.7)), seats, nodes });
  for (let at = 0; at < SPAN_MS; at += random.exponential(4.8 * MINUTE)) {
    const hour = (at % DAY) / HOUR;
    if ((hour >= 8 && hour < 18) || random.chance(0.2)) add(at, HOUR, 1, 0);
  }
  for (let at = 0; at < SPAN_MS; at += random.exponential(15 * MINUTE)) {
    add(at, HOUR, random.chance(0.5) ? random.int(2, 6) : 0, random.pick([1, 2, 4, 8]));
  }
  return uses;
}

/** The licence server, with a provider in front of it that counts as `berth provider flexlm` does. */
class LicenceServer extends MemoryProvider {
  checkedOut = 0;
  readonly #ledger = new Ledger();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    super(SEATS);
    this.#clock = clock;
  }

  checkOut(seats: number, forMs: number): boolean {
    if (this.checkedOut + seats > SEATS) return false;
    this.checkedOut += seats;
    this.#clock.at(this.#clock.now() + forMs, () => {
      this.checkedOut -= seats;
    });
    return true;
  }

  override availability(): ReturnType<MemoryProvider["availability"]> {
    this.#look();
    return super.availability();
  }

  override lease(id: string, count: number, group: string): ReturnType<MemoryProvider["lease"]> {
    this.#look();
    const reply = super.lease(id, count, group);
    if ("failure" in reply) return reply;
    this.#ledger.add(id, count, this.#clock.now());
    this.#ledger.expect(id, this.#clock.now() + CHECKOUT_MS);
    return reply;
  }

  override release(id: string): undefined {
    this.#ledger.remove(id);
    super.release(id);
  }

  #look(): void {
    this.#ledger.observe(this.checkedOut, this.#clock.now());
    this.outside = this.#ledger.outside;
  }
}

class Site {
  readonly #world: World;
  readonly #server: LicenceServer;
  readonly #source: PoolSpec["source"] | undefined;
  readonly #waits = { licensed: [] as number[], other: [] as number[] };
  #failedStarts = 0;
  #idleNodeMs = 0;
  #desktopsRefused = 0;

  constructor(settings: Settings, source: PoolSpec["source"] | undefined) {
    const nodes = Array.from({ length: NODES }, (_, i) => nodeOf(`node-${i}`, WHOLE_NODE));
    const pools = source ? [{ name: POOL, type: POOL, attributes: {}, rank: 0, headroom: 0, source }] : [];
    this.#world = new World(nodes, {
      ...settings,
      layout: { levels: [], scope: [] },
      prologue: false,
      pools,
    }).start();
    this.#server = new LicenceServer(this.#world.clock);
    this.#source = source;
    this.#world.outside.providers.set(POOL, this.#server);
  }

  async play(uses: readonly Use[]): Promise<LicenceFigures> {
    const { clock } = this.#world;
    const { licensed, other } = this.#waits;
    const jobs = uses.filter(({ nodes }) => nodes > 0).length;
    for (const [i, use] of uses.entries()) {
      clock.at(use.at, () => {
        if (use.nodes > 0) this.#submit(`job-${i}`, use);
        else if (!this.#server.checkOut(use.seats, use.forMs)) this.#desktopsRefused++;
      });
    }
    if (this.#source?.kind === "pushed") clock.at(SECOND, () => this.#report());
    await this.#world.run(
      2 * SPAN_MS,
      () => clock.now() >= SPAN_MS && licensed.length + other.length === jobs,
    );
    this.#world.crash();

    const meanSeconds = (waits: readonly number[]): number =>
      waits.reduce((sum, ms) => sum + ms, 0) / waits.length / SECOND;
    return {
      licensedJobs: licensed.length,
      failedStarts: this.#failedStarts,
      idleNodeHours: this.#idleNodeMs / HOUR,
      meanWaitSeconds: meanSeconds(licensed),
      meanOtherWaitSeconds: meanSeconds(other),
      desktopsRefused: this.#desktopsRefused,
    };
  }

  #report(): void {
    const { clock, scheduler } = this.#world;
    scheduler.push(POOL, { sequence: clock.now(), total: SEATS, inUse: this.#server.checkedOut });
    clock.at(clock.now() + REPORT_MS, () => this.#report());
  }

  #submit(name: string, use: Use): void {
    const { clock } = this.#world;
    const pools =
      this.#source && use.seats > 0 ? { once: { [POOL]: use.seats }, each: {}, require: {} } : undefined;
    const job = {
      name,
      namespace: "default",
      pods: Array(use.nodes).fill(roleOf(WHOLE_NODE)),
      runMs: Infinity,
      pools,
    };
    const run = this.#world.submit(job, ({ uid }, what) => {
      if (what === "bound" && uid === run.pods.get(0))
        clock.at(clock.now() + START_UP_MS, () => this.#begin(run, use, true));
    });
  }

  #begin(run: JobRun, use: Use, first: boolean): void {
    const { clock, cluster } = this.#world;
    if (this.#server.checkOut(use.seats, use.forMs)) {
      this.#waits[use.seats > 0 ? "licensed" : "other"].push(clock.now() - use.at);
      clock.at(clock.now() + use.forMs, () => {
        for (const uid of [...run.pods.values()]) cluster.finish(uid, "succeeded");
      });
      return;
    }
    if (first) this.#failedStarts++;
    this.#idleNodeMs += use.nodes * START_UP_MS;
    if (this.#source)
      cluster.finish(run.pods.get(0)!, "failed", { kind: "requeue", cause: "was refused its seats" });
    else clock.at(clock.now() + START_UP_MS, () => this.#begin(run, use, false));
  }
}
