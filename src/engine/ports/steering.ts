import type { Selector } from "../../core/model/labels.ts";
import type { OrderRecord } from "./records.ts";

/** What operators can do to the plan. `by` is who did it. Any promise may reject with `NotReady`. */
export interface Steering {
  /** Gives why it cannot be done, if it cannot. Doing it twice is no fault. */
  steer(groupId: number, action: GroupAction, by: string): Promise<string | undefined>;
  /** Lengthens a group's time limit, by all of `ms` or not at all. */
  extend(groupId: number, ms: number, by: string): Promise<Extension | NoExtension>;
  /** No queued group starts, and no hold is given, until the order is lifted. What runs goes on. */
  suspendQueue(id: string, by: string): Promise<OrderView>;
  /** Books all of the matching nodes, later ones too. Nothing is evicted. Gives why not, if it cannot be done. */
  bookMaintenance(id: string, window: Window, by: string): Promise<OrderView | string>;
  /** Resumes the queue, or calls off a maintenance. False if no such order stands. */
  lift(id: string, by: string): Promise<boolean>;
  /** Those that stand. */
  orders(): Promise<OrderView[]>;
}

/** `top` puts a group first among those of its priority. `cancel` deletes its workloads. */
export type GroupAction = "suspend" | "resume" | "top" | "cancel" | "withdraw";

export interface Extension {
  readonly timeLimitMs: number;
  /** When the last of its running pods will now be ended. */
  readonly endsAt: number | undefined;
}

export interface NoExtension {
  readonly refusal: string;
  /** The most by which it could be extended. */
  readonly possibleMs: number;
}

export interface Window {
  readonly selector: Selector;
  readonly from: number;
  readonly until: number;
}

export interface OrderView extends OrderRecord {
  /** For a maintenance: how many nodes it has, and how many pods on them are expected to outlast its start. */
  readonly nodes: number;
  readonly podsInTheWay: number;
}
