import { amountsWith } from "../../core/devices/amounts.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { Owner } from "../../core/timeline/booking.ts";
import type { Effect } from "../effects/effect.ts";
import type { OwnPod } from "../ports/cluster.ts";
import type { BindingRefusal, MemberClaim, MemberRecord } from "../ports/records.ts";

/** A member's place on a node. */
export interface MemberPlacement {
  readonly node: string;
  devices?: readonly MemberClaim[];
  /**
   * `committed` until its devices or its binding are `sent`, which may then land at any time. A placement that is
   * given up after that is `withdrawing`, and keeps its room until neither can land.
   */
  step: "committed" | "sent" | "withdrawing" | "bound";
  readonly since: number;
  /** When the pod's time limit passes. */
  deadline: number | undefined;
  /** The placement is older than this cycle, so it is checked again before it is bound. */
  stale?: boolean;
  /** The furthest that its pod's start has been seen to get, and since when. */
  startup?: { readonly stage: NonNullable<OwnPod["startup"]>; since: number };
  /** For how long Berth has been blind while the pod was bound and had not started. */
  blindMs?: number;
  /** When its node was first seen not to be ready. */
  downSince?: number;
  /** The claims whose write has succeeded for this placement. What the watch shows of others may be from before a fence. */
  written?: Set<string>;
  /** When its claims were last written. The watch shows that a moment later. */
  allocatedAt?: number;
  /** Its claims will never be written, since this Berth is a shadow. */
  pretended?: boolean;
  /** It has been fenced off, and is kept only until the watch shows that its claims have let go of it. */
  fenced?: boolean;
  /** A version of its pod that a fence has found to be old. The next fence waits until the watch shows another. */
  outdated?: string;
  /** The prologue has passed it. */
  approved?: boolean;
  /** How many bindings have had no clear answer, and when the next may be sent. */
  retry?: { readonly count: number; readonly at: number };
}

export type PlacedMember = Member & { placement: MemberPlacement };

/** A pod of a group, for as long as it exists and has not ended. */
export class Member {
  readonly groupId: number;
  readonly ordinal: number;
  pod: OwnPod;
  version: string;
  placement: MemberPlacement | undefined;
  /** Berth has decided that the pod must go. */
  stopping = false;
  /** Set while the pod is optional, or is one task among many. With an owner of its own, it is preempted alone. */
  optionalOwner: Owner | undefined;
  refusal: BindingRefusal | undefined;
  /** The write that is under way for it. What comes of an earlier one no longer matters. */
  effect: Effect | undefined;
  /** Its workload is being suspended or ended. Berth does not remove the pod itself before this time. */
  delegatedUntil: number | undefined;
  /** The end that it is being told of, and the one that it knew of until then. */
  announcing: string | undefined;
  /** Its scheduling gate is being opened. */
  ungating = false;
  /** Its group has been told that only an administrator can clear it off its lost node. */
  stranded = false;

  constructor(groupId: number, ordinal: number, pod: OwnPod, version: string) {
    this.groupId = groupId;
    this.ordinal = ordinal;
    this.pod = pod;
    this.version = version;
  }

  get terminating(): boolean {
    return this.pod.goneBy !== undefined;
  }

  /** What its pod takes, with the devices that it has been given. */
  get amounts(): Amounts {
    return amountsWith(this.pod.role.requests, this.placement?.devices);
  }

  record(): MemberRecord {
    const { pod, groupId, ordinal, placement, stopping, refusal } = this;
    return {
      uid: pod.uid,
      groupId,
      ordinal,
      node: placement?.node,
      devices: placement?.devices,
      // Or a restart would bind a placement that has been given up, perhaps for want of a lease.
      stopping: stopping || placement?.step === "withdrawing",
      optional: this.optionalOwner !== undefined,
      deadline: placement?.deadline,
      statedLimitMs: pod.timeLimitMs ?? 0,
      usage: pod.boundAt === undefined ? undefined : { since: pod.boundAt, requests: this.amounts },
      blindMs: placement?.blindMs,
      pulling: placement?.startup?.stage === "pulling" || undefined,
      goneBy: pod.goneBy,
      refusal,
    };
  }
}

/** The member is not on its way out. */
export function isActive(member: Member): boolean {
  return !member.stopping && !member.terminating;
}

export function isWaiting(member: Member): boolean {
  return !member.placement && isActive(member);
}

export function hasPlacement(member: Member): member is PlacedMember {
  return member.placement !== undefined;
}

/** The member has a place in its group's present attempt. */
export function isPlaced(member: Member): member is PlacedMember {
  return member.placement !== undefined && isActive(member);
}

export function awaitsBinding(member: Member): member is PlacedMember {
  return isPlaced(member) && (member.placement.step === "committed" || member.placement.step === "sent");
}

export function isBound(member: Member): member is PlacedMember {
  return member.placement?.step === "bound";
}
