import { excess } from "./amounts.ts";
import { type Evidence, tenantOf } from "./evidence.ts";
import { couldRun, demandOf } from "./packing.ts";
import type { PodLife, Run } from "./run.ts";

/** A gang that has been first in line, undisturbed, for some time. */
interface Head {
  readonly run: Run;
  readonly since: number;
  /** The runs that had room at that time, and the latest that Berth could have planned them to end. */
  readonly incumbents: readonly Run[];
  readonly dueAt: number;
}

/**
 * The gang that is first in line starts once the work that was there before it has run out, however much later work
 * passes it. Each gang comes to be first in turn, so this bounds every wait.
 */
export class Starvation {
  readonly #evidence: Evidence;
  readonly #windows: { readonly from: number; readonly until: number }[] = [];
  #head: Head | undefined;
  #disturbedUntil = -Infinity;
  #checkedAt = -Infinity;

  constructor(evidence: Evidence) {
    this.#evidence = evidence;
  }

  /** Room is taken away until then, so a reservation may rightly move to nodes that later work has. */
  disturb(until: number): void {
    this.#disturbedUntil = Math.max(this.#disturbedUntil, until);
  }

  /** A maintenance rightly keeps out a gang that could still be running when it begins. */
  expectMaintenance(window: { readonly from: number; readonly until: number }): void {
    this.#windows.push(window);
  }

  check(reasonOf: (run: Run) => string | undefined): void {
    const { witness, books, settleMs, complain } = this.#evidence;
    const now = witness.now();
    const [first, head] = [this.#findFirst(), this.#head];
    if (!first) this.#head = undefined;
    else if (head?.run !== first || this.#isDisturbed(head)) this.#head = this.#begin(first);
    else if (now > Math.max(head.dueAt, books.upSince) + settleMs) {
      const passer = [...witness.present].find(({ running }) =>
        [...running].some(({ stay }) => stay && stay.from > head.since),
      );
      const waited = `${first.name} has been first in line since ${head.since} ms, and was due by ${head.dueAt} ms`;
      if (passer) complain("no-starvation", `${waited}, but is ${reasonOf(first)} behind ${passer.name}`);
    }
    this.#checkedAt = now;
  }

  /** The whole gang that could run, and that nothing which has waited since the last check may go ahead of. */
  #findFirst(): Run | undefined {
    const { witness, books, lagMs } = this.#evidence;
    const rivals = witness.runs.filter(
      (run) => run.waiting.size > 0 || run.waitedAt >= this.#checkedAt - lagMs,
    );
    const viable = new Map<Run, boolean>();
    const isViable = (run: Run): boolean => {
      const known = viable.get(run) ?? couldRun(this.#evidence, run, run.next());
      viable.set(run, known);
      return known;
    };
    // One that has changed may have been able to run a moment ago.
    const competes = (run: Run): boolean => run.changedAt >= this.#checkedAt - lagMs || isViable(run);
    return rivals.find(
      (run) =>
        isUnstartedGang(run) &&
        books.placeOf(run) !== undefined &&
        !rivals.some((rival) => rival !== run && this.#mayPass(rival, run) && competes(rival)) &&
        isViable(run),
    );
  }

  /** By docs/jobs.md and docs/tenants.md. */
  #mayPass(rival: Run, run: Run): boolean {
    const { books, settings } = this.#evidence;
    const [theirs, own] = [tenantOf(this.#evidence, rival), tenantOf(this.#evidence, run)];
    const { hold, shared, priority = 0 } = rival.job;
    if (hold !== undefined || shared) return true;
    const guaranteed = Object.keys(theirs.guaranteed).length > 0;
    if (guaranteed && !excess(demandOf(rival, rival.next()), theirs.guaranteed)) return true;
    if (priority !== (run.job.priority ?? 0)) return priority > (run.job.priority ?? 0);
    if (settings.sharing?.fair && theirs.name !== own.name) return true;
    return (books.placeOf(rival) ?? Infinity) < (books.placeOf(run) ?? Infinity);
  }

  #isDisturbed({ run, since, incumbents, dueAt }: Head): boolean {
    const { witness, settleMs } = this.#evidence;
    const changedAt = Math.max(
      run.changedAt,
      this.#disturbedUntil,
      ...incumbents.map(({ lostAt }) => lostAt),
    );
    const endsBy = Math.max(dueAt, witness.now()) + settleMs + (run.job.limitMs ?? Infinity);
    return (
      changedAt + settleMs > since || this.#windows.some(({ from, until }) => from < endsBy && until > since)
    );
  }

  #begin(run: Run): Head {
    const { witness, settleMs, books } = this.#evidence;
    const now = witness.now();
    const pods = [...witness.present].flatMap(({ running, waiting }) => [
      ...running,
      ...[...waiting].filter(({ placedOn }) => placedOn !== undefined),
    ]);
    const dueAt = pods.reduce((latest, pod) => Math.max(latest, this.#plannedEnd(pod)), now) + settleMs;
    // While Berth is down the gang has no reservation to lose, so the next check begins again.
    const since = books.upSince > now ? -Infinity : now;
    return { run, since, incumbents: [...new Set(pods.map((pod) => pod.run))], dueAt };
  }

  /** Later work may be backfilled until then. A guess doubles as it is overrun, so it is at most twice the truth. */
  #plannedEnd({ run: { job }, stay, runMs }: PodLife): number {
    const { witness, settings } = this.#evidence;
    const realMs = (runMs === Infinity ? job.runMs : runMs) + settings.startTimeoutMs;
    return (stay?.from ?? witness.now()) + (job.limitMs ?? Math.max(settings.assumedMs, 2 * realMs));
  }
}

/** A shared gang waits for its task, and the later pods of a sweep do not start together. */
function isUnstartedGang(run: Run): boolean {
  return run.running.size === 0 && !run.job.shared && !run.loose;
}
