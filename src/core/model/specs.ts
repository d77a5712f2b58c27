import { ensure } from "../base/collections.ts";
import { interned, interner } from "../base/intern.ts";
import type { Amounts } from "./amounts.ts";
import type { DeviceClaim, Inventory } from "./devices.ts";
import type { Labels, Selector } from "./labels.ts";
import type { NodeChoice, NodeTerm } from "./node-terms.ts";
import type { Rank } from "./ranks.ts";
import type { Taint, Toleration } from "./taints.ts";

export interface NodeSpec {
  readonly name: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly cordoned: boolean;
  /** The devices of its inventory are counted here too, under each of their classes. */
  readonly capacity: Amounts;
  readonly inventory?: Inventory;
  /** It is not ready. */
  readonly down?: boolean;
  /** When its outage began, if it is `down` or has the taints of one. For a pool, when it went silent. */
  readonly downSince?: number;
  /** It is out of service or short of devices, and is planned with as if it will be whole again soon. */
  readonly returning?: boolean;
  /** The prologue has had it left out for a while. */
  readonly excluded?: boolean;
  /** Set if it is no machine but a pool, whose labels are its attributes. The lowest rank is taken first. */
  readonly pool?: { readonly type: string; readonly rank: number };
  /** The features that its kubelet declares. */
  readonly features?: readonly string[];
  /** The CSI drivers that are registered on it. */
  readonly drivers?: readonly string[];
  /** How many volumes each storage driver can attach. */
  readonly attachLimits?: Readonly<Record<string, number>>;
  /** Volumes that are attached, whether or not a pod still uses them. */
  readonly attachments?: readonly Attachment[];
}

export interface Pod {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly labels: Labels;
  readonly role: Role;
  /** Apart from the role, since pods that are otherwise alike each have their own. */
  readonly volumes?: Volumes;
  readonly rank?: Rank;
  /** Missing once it is ready. Disruption budgets are lenient with a pod that is not. */
  readonly unhealthy?: "pending" | "unready";
  /** It is a placeholder for one of its gang's spares. */
  readonly spare?: boolean;
}

/** Stands in for a pod that does not exist yet, or for a pool's units. */
export function placeholder(namespace: string, labels: Labels, role: Role): Pod {
  return { uid: "", namespace, name: "", labels, role };
}

/** Keeps a pod's room, and its place in the order of its gang. */
export function placeholderFor({ namespace, labels, role, rank }: Pod): Pod {
  const pod = placeholder(namespace, labels, role);
  return rank ? { ...pod, rank } : pod;
}

export function isPlaceholder({ uid }: Pod): boolean {
  return uid === "";
}

/** What pods that are alike for scheduling have in common. Roles with the same key are the same. */
export interface Role extends RoleSpec {
  readonly key: string;
  readonly nodeRulesKey: string;
}

/** How a role's pods end. */
export interface Lifetime {
  /** It is a service, which does not end by itself. */
  readonly perpetual: boolean;
  /** How long it may take to stop, once it is told to. */
  readonly graceMs?: number;
}

/** The lifetime of what lasts as long as the last of these pods does. */
export function lifetimeOf(pods: readonly { readonly role: Lifetime }[]): Lifetime {
  let [perpetual, graceMs] = [false, 0];
  for (const { role } of pods) {
    perpetual ||= role.perpetual;
    graceMs = Math.max(graceMs, role.graceMs ?? 0);
  }
  return { perpetual, graceMs };
}

export interface RoleSpec extends Lifetime {
  /** A real pod's includes one of `pods`, and the least that each of its claims takes. */
  readonly requests: Amounts;
  readonly claims?: readonly DeviceClaim[];
  readonly nodeRules: NodeRules;
  readonly podRules?: PodRules;
}

export function makeRole({ requests, perpetual, graceMs, claims, nodeRules, podRules }: RoleSpec): Role {
  const key = JSON.stringify({ requests, perpetual, graceMs, claims, nodeRules, podRules });
  const nodeRulesKey = interned(JSON.stringify(nodeRules));
  // Field by field, so that all roles have one hidden class.
  return { requests, perpetual, graceMs, claims, nodeRules, podRules, key, nodeRulesKey };
}

const withoutRules = new WeakMap<Role, Role>();
const internedRole = interner<Role>(({ key }) => key);

/** The role as a count of room sees it. Most pod rules name their own job, so no two jobs would otherwise share a role. */
export function withoutPodRules(role: Role): Role {
  if (!role.podRules) return role;
  return ensure(withoutRules, role, () => internedRole(makeRole({ ...role, podRules: undefined })));
}

/** Rules that a node passes or fails whatever runs on it. */
export interface NodeRules {
  /** The role wants a pool of this type, and no machine. */
  readonly pool?: string;
  readonly tolerations?: readonly Toleration[];
  /** The pod's node selector and required node affinity. All must hold. */
  readonly required?: readonly NodeChoice[];
  /** Where its bound volumes can be reached. All must hold. */
  readonly reach?: readonly NodeChoice[];
  /** The features and the CSI drivers that the node must have. */
  readonly features?: readonly string[];
  readonly drivers?: readonly string[];
  readonly preferred?: readonly { readonly term: NodeTerm; readonly weight: number }[];
}

/** Rules that depend on which other pods are near. */
export interface PodRules {
  /** Required affinity. As in Kubernetes, a neighbour counts only if it matches every term. */
  readonly attract: readonly PodTerm[];
  readonly repel: readonly Repulsion[];
  readonly spread: readonly Spread[];
  readonly locks: readonly Lock[];
}

export interface PodTerm {
  readonly namespaces: readonly string[] | "all";
  readonly selector: Selector;
  readonly topologyKey: string;
}

/** Anti-affinity, required or preferred. Preferred affinity is a negative weight. */
export interface Repulsion extends PodTerm {
  readonly weight: number | "required";
}

export interface Spread extends PodTerm {
  readonly required: boolean;
  readonly maxSkew: number;
  readonly minDomains: number;
  /** Whether nodes that the pod's affinity or tolerations rule out are left out of the count. */
  readonly honourAffinity: boolean;
  readonly honourTaints: boolean;
}

/** Something on a node that pods cannot have at once: a host port, or a disk mounted for writing. */
export interface Lock {
  readonly name: string;
  /** Locks on different parts, such as host addresses, do not clash. Without one it covers all parts. */
  readonly part?: string;
  /** Two shared locks do not clash. */
  readonly shared?: boolean;
}

export interface Volumes {
  readonly attachments: readonly Attachment[];
  /** Keys of claims that only one pod in the cluster may use. */
  readonly exclusive: readonly string[];
  readonly oneNode?: readonly OneNodeVolume[];
  readonly open: readonly OpenClaim[];
}

/** A volume that pods can use from only one node at a time. */
export interface OneNodeVolume {
  readonly key: string;
  /** The cluster attaches it, and so holds even the pods of different groups to that. */
  readonly attached: boolean;
}

export interface Attachment {
  readonly driver: string;
  readonly id: string;
}

/** A claim that gets its volume once its first pod has a node. */
export interface OpenClaim {
  /** `namespace/name` */
  readonly key: string;
  /** Existing volumes that would do, smallest first. */
  readonly volumes: readonly { readonly name: string; readonly reach: readonly NodeChoice[] }[];
  /** Where a new volume can be made, if anywhere. */
  readonly provision: readonly NodeChoice[] | undefined;
  /** Set if the driver reports its capacity: the new volume's size, and the stores that it could be taken from. */
  readonly draws?: { readonly bytes: number; readonly stores: readonly Store[] };
  /** Pods on several nodes can mount it. */
  readonly shareable: boolean;
}

/** Free storage, from which volumes are made for some nodes. */
export interface Store {
  readonly name: string;
  readonly bytes: number;
  readonly reach: readonly NodeChoice[];
}
