import { setTimeout as sleep } from "node:timers/promises";
import { exponentialBuckets, Gauge, Histogram, Registry } from "prom-client";
import { SECOND } from "../core/base/duration.ts";
import { resourceOf } from "../engine/pools/pool.ts";
import type { Capacity } from "../engine/ports/capacity.ts";
import type { WriteResult } from "../engine/ports/cluster.ts";
import type { CycleTiming, Queue, TenantView } from "../engine/ports/view.ts";
import type { ScaleUps } from "../kube/scale-up/status.ts";
import { paced, TimeSlice } from "../runtime/time-slices.ts";
import { levelsIn } from "./levels.ts";
import { measureWaits } from "./waits.ts";

/** From a millisecond to half a minute. */
const BUCKETS = exponentialBuckets(0.001, 2, 16);
/** A cycle that is stuck on its database must not take the other metrics with it. */
const PATIENCE_MS = 2 * SECOND;

interface Origins {
  readonly queue: Queue;
  readonly capacity: Capacity;
  readonly scaleUps: ScaleUps;
  readonly tenants: () => TenantView[];
  /** Without it, a lone process with a fixed config. */
  readonly replica?: () => { readonly leads: boolean; readonly configRefused: boolean };
  /** When the certificate that the API presents ends. Nothing without TLS. */
  readonly certificateEnd?: () => number | undefined;
}

/** What Prometheus reads. */
export class Metrics {
  readonly registry = new Registry();
  readonly #levels = levelsIn(this.registry);
  readonly #cycles = new Histogram({
    name: "berth_cycle_seconds",
    help: "How long a scheduling cycle took to `decide`, and to `commit`.",
    labelNames: ["step"],
    buckets: BUCKETS,
    registers: [this.registry],
  });
  readonly #bindings = new Histogram({
    name: "berth_binding_seconds",
    help: "How long the API server took over a binding that was `done`, `refused`, or of `unknown` result.",
    labelNames: ["result"],
    buckets: BUCKETS,
    registers: [this.registry],
  });
  readonly #leader = new Gauge({
    name: "berth_leader",
    help: "It is 1 on the replica that leads, and 0 on a standby.",
    registers: [this.registry],
  });
  readonly #configRefused = new Gauge({
    name: "berth_config_refused",
    help: "It is 1 while the config file has a change that Berth has refused.",
    registers: [this.registry],
  });
  readonly #certificateEnd = new Gauge({
    name: "berth_certificate_end_timestamp_seconds",
    help: "When the API's certificate expires. It is 0 without TLS.",
    registers: [this.registry],
  });
  readonly #origins: Origins;
  #reading: Promise<string> | undefined;
  /** The last question to the engine, while it is unanswered. */
  #asking: ReturnType<typeof askEngine> | undefined;

  constructor(origins: Origins) {
    this.#origins = origins;
    origins.queue.subscribe(measureWaits(this.registry));
  }

  readonly onCycle = ({ decideMs, commitMs }: CycleTiming): void => {
    this.#cycles.observe({ step: "decide" }, decideMs / SECOND);
    this.#cycles.observe({ step: "commit" }, commitMs / SECOND);
  };

  readonly onBinding = ({ result }: WriteResult, tookMs: number): void => {
    this.#bindings.observe({ result }, tookMs / SECOND);
  };

  /** Anyone may ask, so those who ask together share one reading. */
  scrape(): Promise<string> {
    this.#reading ??= this.#read().finally(() => {
      this.#reading = undefined;
    });
    return this.#reading;
  }

  async #read(): Promise<string> {
    const { queue, capacity, scaleUps, tenants } = this.#origins;
    this.#asking ??= askEngine(capacity).finally(() => {
      this.#asking = undefined;
    });
    const answer = await Promise.race([this.#asking, sleep(PATIENCE_MS, undefined, { ref: false })]);
    const { groups: line } = await paced(queue.list());
    const slice = new TimeSlice();
    const pools = queue.pools();
    const offered = new Set([
      ...Object.keys(answer?.[0] ?? {}),
      ...pools.map(({ type }) => resourceOf(type)),
    ]);
    const { leads = true, configRefused = false } = this.#origins.replica?.() ?? {};
    this.#leader.set(Number(leads));
    this.#configRefused.set(Number(configRefused));
    this.#certificateEnd.set((this.#origins.certificateEnd?.() ?? 0) / SECOND);
    this.#levels.clear(queue.ready);
    if (answer) this.#levels.showCapacity(...answer);
    if (slice.over) await slice.next();
    await this.#levels.showLine(line, scaleUps, Date.now());
    this.#levels.showPools(pools);
    await this.#levels.showTenants(tenants(), line, offered);
    this.#levels.showTasks(line, queue);
    const texts: string[] = [];
    for (const { name } of this.registry.getMetricsAsArray()) {
      if (slice.over) await slice.next();
      texts.push(await this.registry.getSingleMetricAsString(name));
    }
    return `${texts.join("\n\n")}\n`;
  }
}

/** Nothing while it is not ready. */
function askEngine(capacity: Capacity) {
  return Promise.all([capacity.usage(), capacity.holds(), capacity.usageByFlavor()]).catch(() => undefined);
}
