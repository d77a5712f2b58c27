import type { Labels } from "../../core/model/labels.ts";

/** All that the engine asks of the world beyond the cluster. No call rejects, and each has a timeout. */
export interface Outside {
  availability(pool: string): Promise<Availability | Failure>;
  /** The same id twice is one lease. */
  lease(
    pool: string,
    id: string,
    count: number,
    group: string,
  ): Promise<{ readonly attributes: Labels } | Failure>;
  /** Also for an id that the provider may never have seen, which then cannot be leased any more. */
  release(pool: string, id: string): Promise<Failure | undefined>;
  /** Nothing if the provider does not list its leases, which it need not. */
  leases(pool: string): Promise<{ readonly leases: readonly ListedLease[] } | Failure | undefined>;
  /** Nothing if the placement may be bound. */
  prologue(placement: Proposal): Promise<Objection | undefined>;
}

export interface Failure {
  readonly failure: string;
}

/** The queue behind a pool, where its provider or monitor knows of one. */
export interface QueueFigures {
  /** How long a task that is submitted now would wait. */
  readonly queueSeconds?: number;
  /** How many tasks it would find ahead of it. */
  readonly queueLength?: number;
}

export interface Availability extends QueueFigures {
  readonly total: number;
  /** By everybody, Berth included. */
  readonly inUse: number;
  /** Ids of leases that no longer hold anything. */
  readonly lost?: readonly string[];
}

/** A lease that a provider has out. It may be another installation's. */
export interface ListedLease {
  readonly id: string;
  readonly count: number;
  /** `NAMESPACE/NAME` */
  readonly group: string;
  readonly attributes: Labels;
}

/** A pool that a gang has been given. */
export interface Grant {
  readonly pool: string;
  readonly type: string;
  readonly count: number;
  /** The id of its lease, if the pool has a provider. */
  readonly lease?: string;
  /** The pool's own, and then its lease's. */
  readonly attributes: Labels;
}

export interface Proposal {
  readonly namespace: string;
  readonly group: string;
  readonly attempt: number;
  /** The pods that are about to be bound. */
  readonly pods: readonly { readonly name: string; readonly node: string }[];
  readonly grants: readonly Grant[];
}

export interface Objection extends Failure {
  /** Nodes that no group is to be placed on for a while. */
  readonly exclude: readonly { readonly node: string; readonly forMs: number }[];
}
