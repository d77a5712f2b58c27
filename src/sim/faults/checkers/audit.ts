import type { World } from "../../world.ts";
import { POOL_PREFIX } from "./amounts.ts";
import { Books } from "./books.ts";
import { checkBudgets } from "./budgets.ts";
import { checkCapacity } from "./capacity.ts";
import { checkDeadNodes } from "./dead-nodes.ts";
import { checkNotEarly, checkNoVainWait } from "./dependencies.ts";
import { Devices } from "./devices.ts";
import { Evictions } from "./evictions.ts";
import type { Evidence } from "./evidence.ts";
import { checkFlavor } from "./flavors.ts";
import { checkHours } from "./hours.ts";
import { IdleRoom } from "./idle-room.ts";
import { checkAllResumed, checkJobsEnded, checkNoJobLost, checkNoRerun } from "./jobs.ts";
import { checkRoomIsKept } from "./kept-room.ts";
import { checkNothingStranded } from "./leftovers.ts";
import { checkNeverFits } from "./never-fits.ts";
import { checkAllEnded, checkOutcome, checkOwnGroup, checkTaskLimit } from "./outcomes.ts";
import { checkPatience } from "./patience.ts";
import { checkPromisesKept } from "./promises-kept.ts";
import type { PodLife, Run } from "./run.ts";
import { checkSlice } from "./slices.ts";
import { Starvation } from "./starvation.ts";
import { lineagesOf } from "./tenants.ts";
import { VendorTasks } from "./vendor-tasks.ts";
import { WholeGangs } from "./whole-gangs.ts";
import { Witness } from "./witness.ts";

export type Terms = Pick<Evidence, "settings" | "lagMs" | "settleMs" | "complain"> & {
  /** Units by pool type. */
  readonly pools: Readonly<Record<string, number>>;
};

/** Calls each checker when its time comes. */
export class Audit {
  readonly evidence: Evidence;
  readonly wholeGangs: WholeGangs;
  readonly starvation: Starvation;
  readonly idleRoom: IdleRoom;
  readonly vendorTasks: VendorTasks;
  readonly #devices: Devices;
  readonly #world: World;

  constructor(world: World, { pools, ...terms }: Terms) {
    const witness = new Witness(world.cluster, () => world.clock.now());
    const books = new Books(witness);
    const sizes = Object.entries(pools).map(([type, units]) => [POOL_PREFIX + type, units]);
    const evidence = {
      ...terms,
      witness,
      books,
      lineages: lineagesOf(terms.settings),
      outside: world.outside,
      poolSizes: Object.fromEntries(sizes),
    };
    this.#world = world;
    this.evidence = evidence;
    this.wholeGangs = new WholeGangs(evidence);
    this.starvation = new Starvation(evidence);
    this.idleRoom = new IdleRoom(evidence);
    this.vendorTasks = new VendorTasks(evidence);
    this.#devices = new Devices(evidence);
    witness.onChange = (run, bound) => {
      if (bound) this.#checkBinding(bound);
      this.wholeGangs.follow(run);
    };
    witness.onExpiry = (pod) => checkTaskLimit(evidence, pod);
    books.onJoin = (entry, run) => checkOwnGroup(evidence, entry, run);
    const evictions = new Evictions(evidence);
    books.onCommit = (changes) => checkPromisesKept(evidence, changes);
    books.onHistory = (entry, line) => {
      checkPatience(evidence, entry, line.message);
      evictions.follow(entry, line);
      this.vendorTasks.readHistory(line.event, line.message);
    };
    books.onEnd = (entry) => {
      checkOutcome(evidence, entry);
      checkHours(evidence, entry);
      checkJobsEnded(evidence, entry);
      this.vendorTasks.checkEnd(entry);
    };
  }

  #checkBinding(pod: PodLife): void {
    this.#devices.checkBinding(pod);
    for (const check of [checkCapacity, checkSlice, checkFlavor, checkNoRerun, checkNotEarly])
      check(this.evidence, pod);
  }

  /** To be called now and then, between instants. */
  async sample(): Promise<void> {
    const { scheduler, clock } = this.#world;
    this.wholeGangs.check();
    checkDeadNodes(this.evidence, this.wholeGangs.calmSince);
    this.#devices.checkLeaks(this.wholeGangs.calmSince);
    let reasons: ReadonlyMap<number | undefined, string | undefined> | undefined;
    const reasonOf = (run: Run): string | undefined => {
      reasons ??= new Map(scheduler.groups().map(({ id, wait }) => [id, wait?.reason]));
      return reasons.get(this.evidence.books.entryOf(run)?.record.id);
    };
    this.starvation.check(reasonOf);
    checkRoomIsKept(this.evidence, this.starvation.disturbedUntil);
    checkNeverFits(this.evidence, reasonOf);
    await this.idleRoom.check(async () => {
      const plan = scheduler.capacity.plan().catch(() => undefined);
      await this.#world.run(clock.now());
      return plan;
    });
  }

  /** To be called once nothing more happens. */
  conclude(): void {
    checkNothingStranded(this.evidence);
    checkNoVainWait(this.evidence);
    checkBudgets(this.evidence);
    checkAllEnded(this.evidence);
    checkAllResumed(this.evidence);
    for (const run of this.evidence.witness.runs) checkNoJobLost(this.evidence, run);
  }
}
