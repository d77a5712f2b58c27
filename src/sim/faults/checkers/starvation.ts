import { add, excess } from "./amounts.ts";
import type { Evidence } from "./evidence.ts";
import { couldRun, demandOf, fits, mightRun } from "./packing.ts";
import type { PodLife, Run } from "./run.ts";
import { limitersOf, lineageOf, onEveryFlavor, tenantOf } from "./tenants.ts";

/** A maintenance keeps out a gang with no limit for this long before it begins. */
const DAY_MS = 24 * 3_600_000;

/** A gang that has been first in line, undisturbed, for some time. */
interface Head {
  readonly run: Run;
  readonly since: number;
  /** The runs that had room at that time, and the latest that Berth could have planned them to end. */
  readonly incumbents: readonly Run[];
  readonly dueAt: number;
  /** Its tenant's limit was in its way, so it has its quota by then, and only afterwards is room reserved for it. */
  readonly overLimit: boolean;
}

/**
 * The gang that is first in line starts once the work that was there before it has run out, however much later work
 * passes it. Each gang comes to be first in turn, so this bounds every wait. One that fits on nodes which nobody ahead
 * of it can use is first in line for those.
 */
export class Starvation {
  readonly #evidence: Evidence;
  readonly #windows: { readonly from: number; readonly until: number }[] = [];
  #heads = new Map<Run, Head>();
  #disturbedUntil = -Infinity;
  #checkedAt = -Infinity;

  constructor(evidence: Evidence) {
    this.#evidence = evidence;
  }

  get disturbedUntil(): number {
    return Math.max(this.#disturbedUntil, ...this.#windows.map(({ until }) => until));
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
    const heads = new Map<Run, Head>();
    for (const [run, aheadChangedAt] of this.#findFirsts()) {
      const head = this.#heads.get(run);
      const stands = head && aheadChangedAt < head.since && !this.#isDisturbed(head);
      heads.set(run, stands ? this.#judge(head, reasonOf) : this.#begin(run, this.#isOverLimit(run)));
    }
    this.#heads = heads;
    this.#checkedAt = this.#evidence.witness.now();
  }

  #judge(head: Head, reasonOf: (run: Run) => string | undefined): Head {
    const { witness, books, settleMs, complain } = this.#evidence;
    const { run, since, dueAt, overLimit } = head;
    if (witness.now() <= Math.max(dueAt, books.upSince) + settleMs) return head;
    if (overLimit) return this.#begin(run, false);
    const passer = [...witness.present].find(({ running }) =>
      [...running].some(({ stay }) => stay && stay.from > since),
    );
    const waited = `${run.name} has been first in line since ${since} ms, and was due by ${dueAt} ms`;
    if (passer) complain("no-starvation", `${waited}, but is ${reasonOf(run)} behind ${passer.name}`);
    return head;
  }

  #isOverLimit(run: Run): boolean {
    return limitersOf(this.#evidence, run).some(({ namespaces, limit }) => {
      const used = demandOf(run, run.next());
      for (const other of this.#evidence.witness.present) {
        if (other === run || !namespaces.includes(other.job.namespace)) continue;
        const pods = [
          ...other.running,
          ...other.stopping,
          ...[...other.waiting].filter(({ placedOn }) => placedOn !== undefined),
        ];
        add(add(used, demandOf(other, pods)), pods[0]?.requests ?? {}, other.job.spares ?? 0);
      }
      return excess(onEveryFlavor(this.#evidence, used), limit) !== undefined;
    });
  }

  /**
   * The whole gangs that could run, and that nothing which has waited since the last check may take room from.
   * With each, when one of those that are ahead of it for other nodes last changed.
   */
  #findFirsts(): Map<Run, number> {
    const { witness, books, lagMs } = this.#evidence;
    const rivals = witness.runs.filter(
      (run) =>
        run.waiting.size > 0 || run.dormant || mayLackSpare(run) || run.waitedAt >= this.#checkedAt - lagMs,
    );
    const viable = new Map<Run, boolean>();
    const isViable = (run: Run): boolean => {
      const known = viable.get(run) ?? mightRun(this.#evidence, run, run.next());
      viable.set(run, known);
      return known;
    };
    // One that has changed may have been able to run a moment ago.
    const competes = (run: Run): boolean =>
      run.changedAt >= this.#checkedAt - lagMs || mayLackSpare(run) || isViable(run);
    const firsts = new Map<Run, number>();
    for (const run of rivals) {
      if (!isUnstartedGang(run) || books.placeOf(run) === undefined) continue;
      const ahead = rivals.filter((rival) => rival !== run && this.#mayPass(rival, run));
      if ((!ahead.some(competes) || this.#fitsAside(run, ahead)) && couldRun(this.#evidence, run, run.next()))
        firsts.set(
          run,
          ahead.some(competes) ? Math.max(...ahead.map(({ changedAt }) => changedAt)) : -Infinity,
        );
    }
    return firsts;
  }

  /** It needs only nodes, and fits on those that could take no pod of the runs ahead. */
  #fitsAside(run: Run, ahead: readonly Run[]): boolean {
    const { witness, settings } = this.#evidence;
    const limited = limitersOf(this.#evidence, run).length > 0;
    if (run.job.pools || limited || !settings.policy.strategy.backfills || settings.sharing?.fair)
      return false;
    let nodes = [...witness.cluster.nodes.values()].filter(({ cordoned }) => !cordoned);
    for (const { specs } of ahead) {
      const roles = new Set(specs.flatMap(({ pods }) => pods));
      for (const { requests } of roles)
        nodes = nodes.filter(({ capacity }) =>
          Object.keys(requests).some((name) => (requests[name] ?? 0) > (capacity[name] ?? 0)),
        );
      if (nodes.length === 0) return false;
    }
    return fits(
      run,
      run.next(),
      nodes.map(({ name, labels, capacity }) => ({ name, labels, free: { ...capacity }, locks: 0 })),
    );
  }

  /** By docs/reference/groups.md and docs/reference/tenants.md. */
  #mayPass(rival: Run, run: Run): boolean {
    const { books, settings } = this.#evidence;
    const theirs = tenantOf(this.#evidence, rival);
    const { hold, shared, priority = 0 } = rival.job;
    if (hold !== undefined || shared) return true;
    const guaranteed = Object.keys(theirs.guaranteed).length > 0;
    if (guaranteed && !excess(demandOf(rival, rival.next()), theirs.guaranteed)) return true;
    if (
      lineageOf(this.#evidence, rival).some(({ hasChildren, assured }) => hasChildren && assured.length > 0)
    )
      return true;
    if (priority !== (run.job.priority ?? 0)) return priority > (run.job.priority ?? 0);
    if (settings.sharing?.fair && rival.job.namespace !== run.job.namespace) return true;
    return (books.placeOf(rival) ?? Infinity) < (books.placeOf(run) ?? Infinity);
  }

  #isDisturbed({ run, since, incumbents, dueAt }: Head): boolean {
    const { witness, books, settings, settleMs } = this.#evidence;
    const { reservedAt = -Infinity } = books.entryOf(run)?.record ?? {};
    const changedAt = Math.max(
      run.changedAt,
      // Brief work may overtake it until then, and is then among the work that it waits for.
      reservedAt + (settings.longestOvertakingMs ?? -Infinity),
      this.#disturbedUntil,
      ...incumbents.map(({ lostAt }) => lostAt),
    );
    const endsBy =
      Math.max(dueAt, witness.now()) +
      settleMs +
      (run.job.limitMs === undefined ? DAY_MS : run.limit.longestMs);
    return (
      changedAt + settleMs > since || this.#windows.some(({ from, until }) => from < endsBy && until > since)
    );
  }

  #begin(run: Run, overLimit: boolean): Head {
    const { witness, settleMs, books } = this.#evidence;
    const now = witness.now();
    const pods = [...witness.present].flatMap(({ running, waiting }) => [
      ...running,
      ...[...waiting].filter(({ placedOn }) => placedOn !== undefined),
    ]);
    const dueAt = pods.reduce((latest, pod) => Math.max(latest, this.#plannedEnd(pod)), now) + settleMs;
    // While Berth is down the gang has no reservation to lose, so the next check begins again.
    const since = books.upSince > now ? -Infinity : now;
    return { run, since, incumbents: [...new Set(pods.map((pod) => pod.run))], dueAt, overLimit };
  }

  /** Later work may be backfilled until then. A guess doubles as it is overrun, so it is at most twice the truth. */
  #plannedEnd({ run, stay, runMs }: PodLife): number {
    const { witness, books, settings } = this.#evidence;
    const { job, limit } = run;
    const predictedMs = settings.predicts ? books.entryOf(run)?.record.prediction?.cautiousMs : undefined;
    const realMs =
      (job.late ? 2 : 1) * ((runMs === Infinity || job.late ? job.runMs : runMs) + settings.startTimeoutMs);
    return (
      (stay?.from ?? witness.now()) +
      (job.limitMs === undefined ? Math.max(predictedMs ?? settings.assumedMs, 2 * realMs) : limit.longestMs)
    );
  }
}

/** A shared gang waits for its task, and the later pods of a sweep do not start together. */
function isUnstartedGang(run: Run): boolean {
  return run.running.size === 0 && !run.job.shared && !run.loose;
}

/** A running gang asks for a missing spare in its own place in line. */
function mayLackSpare({ job, running }: Run): boolean {
  return job.spares !== undefined && running.size > 0;
}
