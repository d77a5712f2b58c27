import { SECOND } from "../core/base/duration.ts";
import { sleep } from "../engine/ports/clock.ts";
import { Observer } from "./observer.ts";
import { Reporter } from "./reporter.ts";
import { type Context, codeOf } from "./vendors/vendor.ts";

const TICK_MS = SECOND / 2;

/**
 * Runs until Berth dismisses it or the signal aborts. Asking and reporting are separate loops, so that a slow
 * vendor delays no report. A call to a vendor may still be under way when this returns.
 */
export async function runProbe(context: Context, signal: AbortSignal): Promise<void> {
  const { clock, log } = context;
  const observer = await Observer.open(context);
  const reporter = new Reporter(context);
  const stop = new AbortController();
  signal.addEventListener("abort", () => stop.abort());
  stop.signal.addEventListener("abort", () => void reporter.close());

  async function repeat(step: () => Promise<void>): Promise<void> {
    while (!signal.aborted && !stop.signal.aborted) {
      // A probe that crashed would fail the pod.
      await step().catch((error) => log.error(`unexpected ${codeOf(error)}; carrying on`));
      await sleep(clock, TICK_MS, stop.signal);
    }
  }

  void repeat(() => observer.askVendors());
  await repeat(async () => {
    await reporter.offer(await observer.report(reporter.producerExited));
    if (reporter.dismissal === undefined) return;
    log.info(reporter.dismissal);
    stop.abort();
  });
}
