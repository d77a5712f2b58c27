import type { Labels } from "../../core/model/labels.ts";
import type { NodeSpec } from "../../core/model/specs.ts";
import { Ledger } from "../../core/quota/ledger.ts";
import type { Booking } from "../../core/timeline/booking.ts";
import type { Figures } from "../ports/records.ts";
import type { PoolSpec } from "../ports/settings.ts";
import type { PoolView } from "../ports/view.ts";
import { priceOf } from "./price.ts";

/** The attribute by which a pod asks for a pool by name. */
export const BACKEND = "backend";

/** A provider's figures outlive a slow poll or two. */
const POLLS_UNTIL_STALE = 3;

export function resourceOf(type: string): string {
  return `berth.dev/${type}`;
}

/** To the planner, a pool is one more node, whose capacity is what outside users leave. */
export class Pool {
  readonly spec: PoolSpec;
  readonly labels: Labels;
  /** No real node's name has a slash. */
  readonly nodeName: string;
  readonly price: number | undefined;
  readonly ledger = new Ledger();
  figures: Figures | undefined;
  /** Why the figures cannot be trusted, however fresh. */
  fault: string | undefined;
  /** When its provider may next be asked. Infinite while it is being asked. */
  pollAt = -Infinity;
  /** A client has asked what fits in it, so it is polled until then. */
  wantedUntil = -Infinity;
  /** Something has happened that the figures being fetched may not show. */
  outdated = false;

  constructor(spec: PoolSpec) {
    this.spec = spec;
    this.labels = { ...spec.attributes, [BACKEND]: spec.name };
    this.price = priceOf(spec.attributes);
    this.nodeName = `pool/${spec.name}`;
  }

  get staleAt(): number {
    const { source } = this.spec;
    if (source.kind === "fixed") return Infinity;
    return (
      (this.figures?.at ?? -Infinity) +
      (source.kind === "pushed" ? source.ttlMs : POLLS_UNTIL_STALE * source.pollMs)
    );
  }

  /** Its units have to be asked for, and given back. */
  get leased(): boolean {
    return this.spec.source.kind === "provider";
  }

  /** Unknown until it has been reported. */
  get total(): number | undefined {
    return this.spec.source.kind === "fixed" ? this.spec.source.capacity : this.figures?.total;
  }

  unitsOf({ pod }: Booking): number {
    return pod.role.requests[resourceOf(this.spec.type)] ?? 0;
  }

  observe(figures: Figures): void {
    this.figures = figures;
    this.fault = undefined;
    this.ledger.observe(figures.inUse, figures.at);
  }

  /** What Berth's own jobs may have between them. Unknown is never taken for free. */
  capacity(now: number): number | undefined {
    const { total } = this;
    if (total === undefined || this.spec.retired || this.fault !== undefined || this.staleAt <= now)
      return undefined;
    return Math.max(0, total - this.spec.headroom - this.ledger.outside);
  }

  node(capacity: number | undefined): NodeSpec {
    const { type, rank } = this.spec;
    return {
      name: this.nodeName,
      labels: this.labels,
      taints: [],
      cordoned: capacity === undefined,
      capacity: { [resourceOf(type)]: capacity ?? 0 },
      pool: { type, rank },
    };
  }

  view(now: number, booked: number): PoolView {
    const { name, type, attributes, headroom, source } = this.spec;
    const capacity = this.capacity(now);
    return {
      name,
      type,
      kind: source.kind,
      attributes,
      headroom,
      total: this.total,
      booked,
      outside: this.total === undefined ? undefined : this.ledger.outside,
      free: capacity === undefined ? undefined : Math.max(0, capacity - booked),
      reportedAt: this.figures?.at,
      ...(capacity === undefined ? this.#whyClosed() : { state: "usable", problem: undefined }),
    };
  }

  #whyClosed(): Pick<PoolView, "state" | "problem"> {
    const fault = this.spec.retired ? "it has been removed from the config" : this.fault;
    if (fault !== undefined) return { state: "unusable", problem: fault };
    if (this.leased && this.pollAt !== Infinity)
      return { state: "idle", problem: "nobody wants it, so its provider is not asked" };
    const problem = this.figures ? "its last report is stale" : "it has not been reported yet";
    return { state: "unknown", problem };
  }
}
