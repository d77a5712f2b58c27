import { MINUTE } from "../../core/base/duration.ts";
import type { GroupView } from "../../engine/ports/view.ts";
import { conditionFor } from "./condition.ts";

/** The API server drops an event after an hour, and a workload can wait for days. */
const REPEAT_MS = 50 * MINUTE;

/** What the workloads of a group are to be told. */
export interface News {
  /** Their UIDs. */
  readonly workloads: readonly string[];
  readonly message: string;
  /** To be called once they have been told. */
  told(): void;
}

/**
 * Follows the groups whose pods cannot all carry their reason, and what their workloads were last told. Those are
 * the groups that have no pods, and the arrays that have yet to start.
 */
export class WorkloadWaits {
  readonly #groups = new Map<number, GroupView>();
  readonly #told = new Map<number, { reason: string; estimated: boolean; at: number }>();

  see(group: GroupView): void {
    const { id, pods, startedAt, endedAt, wait } = group;
    const followed = endedAt === undefined && (pods === 0 || (startedAt === undefined && isArray(group)));
    // A group has no reason while it is planned anew, which is not a change of reason.
    if (!followed) this.#told.delete(id);
    // Pods that are due are their controller's to make, and it tells why it cannot.
    if (followed && wait && wait.reason !== "WaitingForPods") this.#groups.set(id, group);
    else this.#groups.delete(id);
  }

  has(groupId: number): boolean {
    return this.#groups.has(groupId);
  }

  /** Nothing, unless the group has a new reason or its first estimate, or its last event is about to lapse. */
  newsOf(groupId: number, now: number): News | undefined {
    const { wait, estimate, workloads = {} } = this.#groups.get(groupId) ?? {};
    const was = this.#told.get(groupId);
    if (!wait) return undefined;
    if (was?.reason === wait.reason && (was.estimated || !estimate) && now < was.at + REPEAT_MS)
      return undefined;
    return {
      // One that someone else has suspended does not wait for Berth.
      workloads: Object.values(workloads)
        .filter(({ outcome, suspended, autostart }) => !outcome && (autostart || !suspended))
        .map(({ uid }) => uid),
      message: conditionFor({ wait, estimate }).message,
      told: () => {
        if (this.has(groupId))
          this.#told.set(groupId, { reason: wait.reason, estimated: estimate !== undefined, at: now });
      },
    };
  }
}

function isArray({ workloads = {} }: GroupView): boolean {
  return Object.values(workloads).some(({ independent }) => independent);
}
