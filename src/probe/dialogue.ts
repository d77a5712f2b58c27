import { SECOND } from "../core/base/duration.ts";
import type { Canceller } from "./canceller.ts";
import { HookLink } from "./hook-link.ts";
import type { Observer } from "./observer.ts";
import { MOST_TASKS } from "./report.ts";
import type { Reporter } from "./reporter.ts";
import type { Context } from "./vendors/vendor.ts";

/** With a last report's timeout, this stays within the default grace period of 30 seconds. */
const LEAVE_WITHIN_MS = 20 * SECOND;
/** How many last reports may fail in a row. */
const MOST_LAST_TRIES = 3;
/** After so many failed reports, which take over two minutes, a dismissed probe no longer keeps its pod from ending. */
const MOST_IDLE_TRIES = 20;
/** How long an order to cancel waits for a search by tag. */
const SEARCH_MS = 10 * SECOND;

/** Reports to Berth, obeys its replies, and knows when nothing is left to do. */
export class Dialogue {
  readonly #context: Context;
  readonly #observer: Observer;
  readonly #reporter: Reporter;
  readonly #canceller: Canceller;
  readonly #hook: HookLink;
  #terminatedAt: number | undefined;
  #orderedAt: number | undefined;
  /** Whether Berth has yet to hear something that it must hear before the probe ends. */
  #owesReport = false;
  /** Whether the earlier tasks that nobody has taken over are still to be cancelled at the end. */
  #owesSweep = true;
  #knownCloses = "";

  constructor(context: Context, observer: Observer, reporter: Reporter, canceller: Canceller) {
    this.#context = context;
    this.#observer = observer;
    this.#reporter = reporter;
    this.#canceller = canceller;
    this.#hook = new HookLink(context);
  }

  /** Takes one turn, and returns whether it was the last. */
  async turn(terminated: boolean): Promise<boolean> {
    const { clock } = this.#context;
    if (terminated && this.#terminatedAt === undefined) {
      this.#terminatedAt = clock.now();
      this.#oweReport();
    }
    const outOfTime = clock.now() - (this.#terminatedAt ?? Infinity) >= LEAVE_WITHIN_MS;
    if (outOfTime) this.#reporter.hurry();
    await this.#report(outOfTime);

    const { dismissal, failures, forgotten, producerExited } = this.#reporter;
    if (dismissal !== undefined) await this.#hook.tell("done");
    if (dismissal === undefined && !terminated) return false;
    const cutShort = terminated || forgotten || failures >= MOST_IDLE_TRIES || this.#orderedAt !== undefined;
    // Berth may be done long before the application is, which until then can submit a task or take one over.
    const finished = producerExited && !(this.#owesSweep && this.#observer.unadopted().length > 0);
    const owesReport = this.#owesReport && failures < MOST_LAST_TRIES;
    return outOfTime || ((cutShort || finished) && !owesReport && !this.#canceller.busy);
  }

  async #report(outOfTime: boolean): Promise<void> {
    // Read first, so that the report holds all that the application did before it began to close.
    const closes = await this.#hook.closes();
    if (closes.length > 0 && closes.join() !== this.#knownCloses) this.#reporter.hurry();
    this.#knownCloses = closes.join();

    const report = await this.#observer.report(this.#reporter.producerExited);
    if (report.final) this.#sweepEarlier();
    const uncancelled = this.#obeyOrder(outOfTime);
    const reply = await this.#reporter.offer({ ...report, session: await this.#hook.session(), uncancelled });
    if (!reply) return;

    this.#owesReport = this.#orderedAt !== undefined && uncancelled === undefined;
    if (reply.cancel && this.#orderedAt === undefined) await this.#takeOrder();
    if (reply.keep) await this.#keepTasks();
    // Before a signal there are no consumers to wait for, so the reply must be one to a report that has it.
    if (reply.consumersEnded && !this.#observer.withholdsSignal) await this.#hook.allow(closes);
  }

  async #takeOrder(): Promise<void> {
    this.#orderedAt = this.#context.clock.now();
    await this.#hook.tell("cancelled");
    this.#observer.searchNow();
    this.#obeyOrder(false);
    this.#oweReport();
  }

  async #keepTasks(): Promise<void> {
    this.#owesSweep = false;
    await this.#hook.tell("kept");
  }

  /** Returns the tasks that could not be cancelled, once that is known. */
  #obeyOrder(outOfTime: boolean): string[] | undefined {
    if (this.#orderedAt === undefined) return undefined;
    this.#canceller.add([...this.#observer.unadopted(), ...this.#observer.waiting()]);
    const searching = this.#observer.searching && this.#context.clock.now() - this.#orderedAt < SEARCH_MS;
    if (!outOfTime && (searching || this.#canceller.busy)) return undefined;
    return this.#canceller.left.slice(0, MOST_TASKS);
  }

  /** An application that ends because its pod is being deleted leaves the earlier tasks to the next attempt. */
  #sweepEarlier(): void {
    if (!this.#owesSweep || this.#terminatedAt !== undefined) return;
    this.#owesSweep = false;
    this.#canceller.add(this.#observer.unadopted());
  }

  #oweReport(): void {
    this.#owesReport = true;
    this.#reporter.hurry();
  }
}
