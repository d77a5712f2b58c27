import type { Assignment, Booking, Owner } from "./booking.ts";
import { groupBy } from "./collections.ts";
import type { Node } from "./graph.ts";
import type { Note } from "./memo.ts";
import type { Pod, Role } from "./model.ts";
import type { Refusal, Verdict } from "./verdict.ts";

const NONE: readonly Demand[] = [];

export interface Topology {
  /** A node label whose value the whole gang must share. */
  readonly required?: string;
  /** A node label of which the gang should span few values. */
  readonly preferred?: string;
}

export interface DemandSpec {
  readonly owner: Owner;
  /** They start together or not at all. */
  readonly pods: readonly Pod[];
  /** How long their room is booked for. */
  readonly durationMs: number;
  /** The duration is assumed or predicted, not a limit. */
  readonly assumed: boolean;
  /** They state no limit, so they keep clear of every reservation, however far off. */
  readonly unlimited: boolean;
  /** For pods that join a running group: its planned end, which is theirs too. */
  readonly endsAt?: number;
  /** For pods that join a running group: where its members are. */
  readonly beside?: readonly Node[];
  readonly topology: Topology;
  /** It may evict lower priorities. */
  readonly preempts: boolean;
  /** Nodes to take only if no others will do. */
  readonly avoid?: ReadonlySet<string>;
}

/** What a group asks of the planner. It is made anew when the group changes. */
export class Demand {
  readonly spec: DemandSpec;
  readonly roles: readonly { readonly role: Role; readonly pods: readonly Pod[] }[];
  /** Where one demand is short of room, so is every other of the same shape. */
  readonly shape: string;
  /** Some pod has rules about other pods, or volumes. */
  readonly sociable: boolean;

  /** It has started or left the line, perhaps in the middle of a pass. */
  forgotten = false;
  /** The planner's last word on its shape. */
  note: Note<Refusal> | undefined;
  /** The planner's last word on it. */
  verdict: Verdict | undefined;
  /** Set on hearing that it has started, for demands that are to come next in the same pass. */
  followers: readonly Demand[] = NONE;
  #identity: string | undefined;

  constructor(spec: DemandSpec) {
    this.spec = spec;
    this.roles = [...groupBy(spec.pods, (pod) => pod.role.key).values()].map((pods) => ({
      role: pods[0]!.role,
      pods,
    }));
    this.sociable = spec.pods.some((pod) => pod.role.podRules || pod.volumes);
    const { owner, topology, preempts, beside = [] } = spec;
    const domain = topology.required && beside[0]?.domain(topology.required);
    const roles = this.roles.map(({ role, pods }) => `${pods.length}×${role.key}`).sort();
    this.shape = [owner.priority, owner.preemptible, preempts, topology.required, domain, ...roles].join("|");
  }

  /** The shape, and all else that a pod rule could tell two demands apart by. */
  get identity(): string {
    this.#identity ??=
      this.shape + JSON.stringify(this.spec.pods.map((pod) => [pod.namespace, pod.labels, pod.volumes]));
    return this.#identity;
  }

  /** Started at `start`, the pods must not be in the way of any reservation that begins before this. */
  clearUntil(start: number): number {
    const { unlimited, endsAt, durationMs } = this.spec;
    return unlimited ? Infinity : (endsAt ?? start + durationMs);
  }

  booking(kind: Booking["kind"], { pod, node, volumes }: Assignment, start: number): Booking {
    const { owner, unlimited, assumed, endsAt, durationMs } = this.spec;
    const end = unlimited && pod.role.perpetual ? Infinity : (endsAt ?? start + durationMs);
    return { kind, pod, node, volumes, owner, start, end, assumed, leaving: false };
  }
}
