import { SECOND } from "../core/base/duration.ts";
import { sleep } from "../engine/ports/clock.ts";
import { Canceller } from "./canceller.ts";
import { Dialogue } from "./dialogue.ts";
import { Observer } from "./observer.ts";
import { Reporter } from "./reporter.ts";
import { Directory } from "./vendors/directory.ts";
import { type Context, codeOf } from "./vendors/vendor.ts";

const TICK_MS = SECOND / 2;

/**
 * Runs until Berth has dismissed it and the application has ended, or until it has had a last word with Berth once
 * `termination` aborts. Asking, cancelling and reporting are separate loops, so that a slow call in one delays no
 * other. A call to a vendor may still be under way when this returns.
 */
export async function runProbe(context: Context, termination: AbortSignal): Promise<void> {
  const { clock, log } = context;
  const directory = new Directory(context);
  const observer = await Observer.open(context, directory);
  const canceller = new Canceller(context, directory);
  const reporter = new Reporter(context);
  const dialogue = new Dialogue(context, observer, reporter, canceller);
  const stop = new AbortController();
  // A probe that crashed would fail the pod.
  const carryOn = (error: unknown): void => log.error(`unexpected ${codeOf(error)}; carrying on`);

  async function repeat(step: () => Promise<void>): Promise<void> {
    while (!stop.signal.aborted) {
      await step().catch(carryOn);
      await sleep(clock, TICK_MS, stop.signal);
    }
  }

  void repeat(() => observer.askVendors());
  void repeat(() => canceller.run());
  for (;;) {
    const terminated = termination.aborted;
    if (await dialogue.turn(terminated).catch(carryOn)) break;
    await sleep(clock, TICK_MS, terminated ? stop.signal : termination);
  }
  log.info(reporter.dismissal ?? "the pod is being stopped");
  stop.abort();
  await reporter.close();
}
