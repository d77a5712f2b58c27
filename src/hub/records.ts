import type { Shape } from "../engine/ports/capacity.ts";
import type { StatedShape } from "../kube/pods/shape.ts";
import type { ClaimObject, Decision, JobState } from "./schemas.ts";
import type { RuleSpec } from "./selection/rules.ts";

// What the hub stores, and the port through which it does.

export type Document = Readonly<Record<string, unknown>>;

export interface ClusterRecord {
  readonly name: string;
  /** Null once it is revoked. */
  readonly secretHash: string | null;
  readonly registeredAt: number;
  readonly state: { readonly document: Document; readonly at: number } | undefined;
}

export interface TokenRecord {
  readonly name: string;
  readonly secretHash: string;
  readonly namespaces: readonly string[];
  readonly createdAt: number;
}

export interface JobRecord {
  readonly id: string;
  readonly sequence: number;
  readonly namespace: string;
  readonly name: string;
  readonly kind: string;
  /** The name of its token, or null for the admin. */
  readonly submitter: string | null;
  /** Its idempotency key, made unique across submitters. */
  readonly key: string | null;
  /** Of its submission, to tell a repeat from another use of the key. */
  readonly digest: string | null;
  readonly state: JobState;
  readonly cluster: string | null;
  readonly shape: string | null;
  readonly message: string | null;
  readonly cancelling: boolean;
  /** Since when it has waited in its cluster, or was last kept there. Null once it has started. */
  readonly queuedAt: number | null;
  /** Its cluster has been asked to give it up, and has yet to answer. */
  readonly withdrawing: boolean;
  /** The clusters that have given it up. */
  readonly withdrawnFrom: readonly string[];
  /** How many have been made. */
  readonly decisions: number;
  readonly submittedAt: number;
  readonly updatedAt: number;
}

export const FINAL_STATES = ["succeeded", "failed", "cancelled"] as const;

export function isFinal(state: string): boolean {
  return (FINAL_STATES as readonly string[]).includes(state);
}

/** What selection needs of a job. It stays in memory until the job ends. */
export interface Terms {
  readonly attributes: Document;
  readonly shapes: readonly Shape[];
  readonly timeLimitMs?: number;
  readonly selection?: readonly RuleSpec[];
}

/** The parts of a job that only its cluster needs, which stay in the database. */
export interface Cargo {
  readonly manifest?: Document;
  readonly claims?: readonly ClaimObject[];
  readonly payload?: unknown;
  readonly shapes?: readonly StatedShape[];
}

export interface Contents {
  readonly terms: Terms;
  readonly cargo: Cargo;
}

/** What one cycle changed. A cluster or token with no record has been removed. */
export class Changes {
  readonly clusters = new Map<string, ClusterRecord | undefined>();
  readonly tokens = new Map<string, TokenRecord | undefined>();
  readonly jobs = new Map<string, JobRecord>();
  readonly contents = new Map<string, Contents>();
  readonly decisions: { readonly jobId: string; readonly number: number; readonly decision: Decision }[] = [];
  /** Clusters with new work, whose waiting polls are to be answered. */
  readonly called = new Set<string>();

  get empty(): boolean {
    return this.clusters.size + this.tokens.size + this.jobs.size === 0;
  }
}

export interface Stored {
  readonly clusters: readonly ClusterRecord[];
  readonly tokens: readonly TokenRecord[];
  /** Those that have not ended, oldest first. */
  readonly jobs: readonly { readonly record: JobRecord; readonly terms: Terms }[];
  readonly lastSequence: number;
}

export interface JobFilter {
  /** Only this token's. */
  readonly submitter?: string;
  readonly namespace?: string;
  readonly cluster?: string;
  readonly state?: JobState;
  /** Only those older than the job with this id. */
  readonly before?: string;
  readonly limit: number;
}

export interface HubStore {
  /** Takes a new epoch, and reads what is live. This and the next two reject with `Deposed` while another leads. */
  load(): Promise<Stored>;
  /** All or nothing. */
  commit(changes: Changes): Promise<void>;
  /** That nobody else has loaded since. */
  confirm(): Promise<void>;
  /** The jobs that have any of these ids or keys. */
  find(ids: readonly string[], keys: readonly string[]): Promise<JobRecord[]>;
  /** Newest first. */
  list(filter: JobFilter): Promise<JobRecord[]>;
  contents(ids: readonly string[]): Promise<Map<string, Contents>>;
  /** Oldest first. */
  decisions(id: string): Promise<Decision[]>;
  prune(endedBefore: number): Promise<void>;
}
