import { ensure } from "../core/base/collections.ts";
import { SECOND } from "../core/base/duration.ts";
import { backoff } from "../engine/ports/clock.ts";
import type { TaskRef } from "./settings.ts";
import type { Directory } from "./vendors/directory.ts";
import { type Context, problemOf, type TaskStatus } from "./vendors/vendor.ts";

/** How long an outage may last before its tasks are named as not cancelled. They are tried again all the same. */
const PATIENCE_MS = 5 * SECOND;
/** Half of the burst of cancellations that Braket allows. */
const MOST_AT_ONCE = 10;

interface Order {
  readonly task: TaskRef;
  /** A task is `safe` once it no longer waits at its vendor. */
  state: "pending" | "failed" | "safe";
}

/** Cancels the tasks that it is given, unless they have started. */
export class Canceller {
  readonly #context: Context;
  readonly #directory: Directory;
  readonly #orders = new Map<string, Order>();
  /** Those that are not safe yet. A failure goes to the back, so that it holds up no other. */
  readonly #line: Order[] = [];
  #progressAt = 0;
  #badRounds = 0;
  #nextRoundAt = 0;

  constructor(context: Context, directory: Directory) {
    this.#context = context;
    this.#directory = directory;
  }

  get busy(): boolean {
    return this.#all().some(({ state }) => state === "pending");
  }

  /** The tasks that may still wait. */
  get left(): string[] {
    return this.#all().flatMap(({ task, state }) => (state === "safe" ? [] : task.id));
  }

  add(tasks: readonly TaskRef[]): void {
    for (const task of tasks) {
      ensure(this.#orders, task.id, () => {
        const order: Order = { task, state: "pending" };
        this.#line.push(order);
        this.#progressAt = this.#context.clock.now();
        this.#nextRoundAt = 0;
        return order;
      });
    }
  }

  /** Goes through the line once, or until a whole round has met an outage. */
  async run(): Promise<void> {
    const { clock } = this.#context;
    if (this.#line.length === 0 || clock.now() < this.#nextRoundAt) return;
    for (let untried = this.#line.length; untried > 0; untried -= MOST_AT_ONCE) {
      const round = this.#line.splice(0, Math.min(untried, MOST_AT_ONCE));
      await Promise.all(round.map((order) => this.#carryOut(order)));
      this.#line.push(...round.filter(({ state }) => state !== "safe"));
      if (round.every(({ state }) => state === "pending")) break;
    }
    if (clock.now() - this.#progressAt >= PATIENCE_MS) for (const order of this.#line) order.state = "failed";
    this.#badRounds = this.busy || this.#line.length === 0 ? 0 : this.#badRounds + 1;
    this.#nextRoundAt = clock.now() + backoff(this.#badRounds + 1, SECOND, 30 * SECOND);
  }

  async #carryOut(order: Order): Promise<void> {
    const { clock, log } = this.#context;
    try {
      await this.#cancel(order.task);
      order.state = "safe";
      this.#progressAt = clock.now();
    } catch (error) {
      const { kind, message } = problemOf(error);
      log.warn({ task: order.task.id }, `cannot cancel a task: ${message}`);
      if (kind !== "outage") order.state = "failed";
    }
  }

  async #cancel(task: TaskRef): Promise<void> {
    const vendor = await this.#directory.vendorOf(task);
    // Most vendors would stop a running task too, so only a fresh look will do.
    if (!waits(await vendor.look(task.id))) return;
    try {
      await vendor.cancel(task.id);
      this.#context.log.info({ task: task.id }, "cancelled a task");
    } catch (error) {
      // It may have started in between.
      if (waits(await vendor.look(task.id))) throw error;
    }
  }

  #all(): Order[] {
    return [...this.#orders.values()];
  }
}

function waits({ state, cancelling }: TaskStatus): boolean {
  return state === "queued" && !cancelling;
}
