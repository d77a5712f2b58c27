import type { NonEmpty } from "../base/collections.ts";
import { groupBy } from "../base/collections.ts";
import { interned } from "../base/intern.ts";
import type { Note } from "../base/memo.ts";
import { mostAmountsOf } from "../devices/amounts.ts";
import { type Amounts, maxAmounts } from "../model/amounts.ts";
import { type Labels, selectorFor } from "../model/labels.ts";
import type { Lifetime } from "../model/specs.ts";
import { lifetimeOf, makeRole, type Pod, placeholder, type Role, withoutPodRules } from "../model/specs.ts";
import type { Account } from "../quota/account.ts";
import { patternOf } from "../rules/own-rules.ts";
import { Anchors } from "../slices/anchors.ts";
import type { Slice } from "../slices/slices.ts";
import { lotsOf, slicesOf } from "../slices/slices.ts";
import type { Assignment, Booking, Cause, Entry, Node, Owner, Placement } from "../timeline/booking.ts";
import type { Refusal, Verdict } from "./verdict.ts";

const NONE: readonly never[] = [];
const UNANCHORED = new Anchors();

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
  /** What they need of pools, from `poolRole`. It is granted with their nodes or not at all. */
  readonly pools?: readonly Role[];
  /** How long their room is booked for. */
  readonly durationMs: number;
  /** How long they will probably run, which orders backfill and promises nothing. Without it, their duration does. */
  readonly expectedMs?: number;
  /** Their time limit, by which a budget charges them. */
  readonly limitMs?: number;
  /** For a producer: the longest that it waits before its limit begins, and what it has meanwhile. A budget charges that too. */
  readonly waits?: { readonly ms: number; readonly amounts: Amounts };
  /** They would take a time limit as short as this, in order to start now. */
  readonly leastDurationMs?: number;
  /** The duration is assumed or predicted, not a limit. */
  readonly assumed: boolean;
  /** They state no limit, so they keep clear of every reservation that is guarded, however far off. */
  readonly unlimited: boolean;
  /** Though unlimited, they are gone after this long. */
  readonly longestMs?: number;
  /** For pods that join a running group: its planned end, which is theirs too. */
  readonly endsAt?: number;
  /** For pods that join a running group: where its members are. */
  readonly beside?: readonly Node[];
  /** For pods that join a running group: where its slices are. */
  readonly anchors?: Anchors;
  /** For pods that join a running group: the flavor of each of its roles, by the role's key. */
  readonly settled?: ReadonlyMap<string, string>;
  /** The most that they may take of each `RESOURCE@FLAVOR`, whatever their tenant may. */
  readonly caps?: Amounts;
  /** More of their group's pods may follow them. */
  readonly grows?: boolean;
  readonly topology: Topology;
  /** It may evict lower priorities. */
  readonly preempts: boolean;
  /** It takes only room that nobody else in line can use, and is promised none. */
  readonly elastic?: boolean;
  /** Nodes to take only if no others will do. It may change, since no refusal or promise rests on it. */
  avoid?: ReadonlySet<string>;
  /** The names of a type's pools, best first, in place of their ranks. Its answer may change, for the same reason. */
  poolOrder?: (type: string) => readonly string[];
  /** Nodes not to take at all. */
  readonly banned?: readonly string[];
  /** They are the consumers of a gang on standby, whose reservation does not count toward the strategy's depth. */
  readonly standby?: boolean;
  /** It may not start yet, and its reservation begins no earlier than this. */
  readonly notBefore?: number;
  /** The pools' units that their gang has already must last for as long as these pods do. */
  readonly extendsLeases?: boolean;
  /** The most of each resource that their group will have at once, where these pods are only one of its stages. */
  readonly peak?: Amounts;
  /** Pods that are to follow later, and for which these wait on their nodes. */
  readonly laterPodSet?: DemandSpec;
}

/** Units of one pool are matched and booked like one more pod, whose only nodes are the pools of that type. */
export function poolRole(type: string, units: number, attributes: Labels, lifetime: Lifetime): Role {
  const nodeRules = { pool: type, required: [[{ labels: selectorFor(attributes) }]] };
  return makeRole({ requests: { [`berth.dev/${type}`]: units }, ...lifetime, nodeRules });
}

export function poolPod(role: Role): Pod {
  return placeholder("", {}, role);
}

/** What a group asks of the planner. It is made anew when the group changes. */
export class Demand {
  // A pass reads these first few of every demand in a long line, so they are copied from its spec and lie together.
  /** The planner's last word on it. */
  verdict: Verdict | undefined;
  readonly priority: number;
  readonly expectedMs: number;
  /** If it lacks room and can get neither a reservation nor victims, nothing else is done in its turn. */
  readonly mayBePassedOver: boolean;
  /** Its tenant has a limit or a budget. */
  readonly limited: boolean;
  /** The last set of nodes for which it was found not to compete. */
  needsNoneOf: object | undefined;
  /** The version of the lasting room in which it was last found to fit. */
  fitsAsOf = -1;
  /** The shortest that it would keep its room, unless it ends with a running group. */
  readonly leastMs: number | undefined;

  readonly spec: DemandSpec;
  /** Those of its spec, with an index for each that needs one. */
  readonly pods: readonly Pod[];
  readonly slices: readonly Slice[];
  /** Pools come first, so that they are named as the cause when both they and nodes are short. */
  readonly roles: readonly { readonly role: Role; readonly pods: NonEmpty<Pod> }[];
  /** Its shape for any tenant and without its pod rules, which is all that a count of room depends on. */
  readonly commonShape: string;
  /** It has bans, or some pod has volumes, a shared claim, or rules about other pods. */
  readonly hasPodRules: boolean;

  /** The longest that any of its pods may take to stop. */
  readonly graceMs: number;
  /** It has started or left the line, perhaps in the middle of a pass. */
  forgotten = false;
  /** The accounts on its path whose guarantees covered it when the planner last looked. */
  rights: readonly Account[] = NONE;
  /** The same as of a version of those guarantees, so that a long line is not asked again in each pass. */
  knownRights: readonly Account[] = NONE;
  knownRightsVersion = -1;
  /** Set while it has room that its guarantee has taken back. It keeps to that flavor, since on another it could be a borrower. */
  reclaimed: Placement | undefined;
  /** The planner's last word on its common shape. */
  note: Note<Refusal> | undefined;
  /** Set on hearing that it has started, for demands that are to come next in the same pass. */
  followers: readonly Demand[] = NONE;
  /** Set as it starts, if that is with a shorter time limit than its own. */
  shortenedMs: number | undefined;
  #shape: string | undefined;
  #pattern: string | undefined;
  #identity: string | undefined;
  #whole: Demand | undefined;
  #amounts: Amounts | undefined;

  constructor(spec: DemandSpec) {
    this.spec = spec;
    const ranked = spec.pods.some(({ rank }) => rank);
    this.pods = ranked ? this.anchors.numbered(spec.pods) : spec.pods;
    this.slices = ranked ? slicesOf(this.pods, this.anchors) : NONE;
    this.roles = rolesOf(spec.pools?.length ? [...spec.pools.map(poolPod), ...this.pods] : this.pods);
    this.graceMs = lifetimeOf(this.roles).graceMs ?? 0;
    this.leastMs = spec.endsAt === undefined ? this.leastUntil(0) : undefined;
    this.hasPodRules =
      Boolean(spec.banned?.length) ||
      spec.pods.some((pod) => pod.role.podRules || pod.volumes) ||
      this.#sharesClaims ||
      (spec.laterPodSet !== undefined && this.whole.hasPodRules);
    const { owner, topology, preempts, beside = [] } = spec;
    const domain = topology.required && beside[0]?.domain(topology.required);
    const roles = this.roles.map(({ role, pods }) => `${pods.length}×${withoutPodRules(role).key}`);
    // A slice's shape knows its roles by their order.
    if (this.slices.length === 0) roles.sort();
    else
      roles.push(
        lotsOf(this.slices)
          .map((lot) => `${lot.length}×${lot[0].shape}`)
          .join(),
      );
    if (spec.notBefore !== undefined) roles.push("held");
    if (spec.endsAt !== undefined) roles.push(`until ${spec.endsAt}`);
    if (spec.extendsLeases) roles.push(`with the leases of ${owner.groupId}`);
    if (owner.gang) roles.push(spec.elastic ? "elastic" : "optional");
    if (spec.laterPodSet) roles.push(`of ${this.whole.shape}`);
    if (spec.settled) roles.push(`on ${[...spec.settled]}`);
    const { account, priority, preemptible } = owner;
    this.priority = priority;
    this.expectedMs = spec.expectedMs ?? spec.durationMs;
    this.mayBePassedOver =
      !account?.assured && !preemptible && !spec.standby && !spec.laterPodSet && !spec.extendsLeases;
    this.limited = account?.unbounded === false;
    if (account?.flavored && account.bars(this.amounts))
      roles.push(`within the limit of ${account.quota.name}`);
    this.commonShape = interned(
      [priority, preemptible, preempts, topology.required, domain, ...roles].join("|"),
    );
  }

  /** Where one demand is short of room, so is every other of the same shape. */
  get shape(): string {
    const { account } = this.spec.owner;
    if (!account && !this.hasPodRules) return this.commonShape;
    this.#shape ??= this.#shapeWith(this.roles.flatMap(({ role }) => (role.podRules ? role.key : [])).join());
    return this.#shape;
  }

  /** Its shape with the pattern of its pod rules. Missing if it has rules that no pattern describes. */
  get pattern(): string | undefined {
    if (this.#pattern === undefined) {
      const { pods, banned, laterPodSet } = this.spec;
      const bound =
        banned?.length || laterPodSet || pods.some(({ volumes }) => volumes) || this.#sharesClaims;
      const rules = bound ? undefined : patternOf(this.roles);
      this.#pattern = rules === undefined ? "" : interned(this.#shapeWith(rules));
    }
    return this.#pattern || undefined;
  }

  /** A pod that starts could let it in. */
  get needsCompany(): boolean {
    const { roles, spec } = this.whole;
    return (
      spec.pods.some(({ volumes }) => volumes) ||
      this.whole.#sharesClaims ||
      roles.some(({ role }) => role.podRules?.attract.length)
    );
  }

  /** A pod that starts could even out its domains. */
  get spreads(): boolean {
    return this.whole.roles.some(({ role }) => role.podRules?.spread.some(({ required }) => required));
  }

  get #sharesClaims(): boolean {
    return this.roles.some(({ role }) => role.claims?.some(({ shared }) => shared));
  }

  /** Its own tenant's guarantee does not keep work from being its victim, and it has quota left on only some flavors. */
  #shapeWith(rules: string): string {
    const { account } = this.spec.owner;
    const tenant = account?.assured || account?.flavored ? account.quota.name : "";
    return `${this.commonShape}|for ${tenant}|${rules}`;
  }

  get entitled(): boolean {
    return this.rights.length > 0;
  }

  get anchors(): Anchors {
    return this.spec.anchors ?? UNANCHORED;
  }

  /** With its later pod set, if it has one. */
  get whole(): Demand {
    const { laterPodSet, pods, pools = [] } = this.spec;
    if (!laterPodSet) return this;
    this.#whole ??= new Demand({
      ...laterPodSet,
      pods: [...pods, ...laterPodSet.pods],
      pools: [...pools, ...(laterPodSet.pools ?? [])],
    });
    return this.#whole;
  }

  /** All that it asks for. Its later pod set counts, or first pods could use up the quota that later ones need. */
  get amounts(): Amounts {
    if (this.#amounts) return this.#amounts;
    const own = mostAmountsOf(this.whole.roles.flatMap(({ pods }) => pods));
    this.#amounts = this.spec.peak ? maxAmounts([own, this.spec.peak]) : own;
    return this.#amounts;
  }

  /** The shape, and all else that a pod rule could tell two demands apart by. */
  get identity(): string {
    const { pods, banned } = this.whole.spec;
    this.#identity ??=
      this.shape + JSON.stringify([banned, pods.map((pod) => [pod.namespace, pod.labels, pod.volumes])]);
    return this.#identity;
  }

  /** Started at `start`, the pods must not be in the way of any reservation that begins before this. */
  clearUntil(start: number): number {
    const { unlimited, longestMs = Infinity } = this.spec;
    return unlimited ? start + longestMs : this.#plannedEnd(start, this.graceMs);
  }

  /** The same, with the shortest time limit that it would take. */
  leastUntil(start: number): number {
    if (this.leastMs !== undefined) return start + this.leastMs;
    return Math.min(this.clearUntil(start), start + (this.spec.leastDurationMs ?? Infinity) + this.graceMs);
  }

  booking(
    kind: Booking["kind"],
    { pod, node, volumes, devices }: Assignment,
    start: number,
    cause?: Cause,
  ): Entry {
    const { owner, unlimited, assumed } = this.spec;
    const end = unlimited && pod.role.perpetual ? Infinity : this.#plannedEnd(start, pod.role.graceMs);
    return {
      kind,
      cause,
      pod,
      node,
      volumes,
      devices,
      owner,
      start,
      end,
      assumed,
      unlimited,
      leaving: false,
      guardedFrom: undefined,
    };
  }

  /** A pod that runs to its limit keeps its room while it stops. */
  #plannedEnd(start: number, graceMs = 0): number {
    const { assumed, endsAt, durationMs } = this.spec;
    return (endsAt ?? start + durationMs) + (assumed ? 0 : graceMs);
  }
}

/** A long line holds many of these lists, so each is the whole gang's own, or else a copy with no spare capacity. */
function rolesOf(all: readonly Pod[]): Demand["roles"] {
  return [...groupBy(all, (pod) => pod.role.key).values()].map((pods) => ({
    role: pods[0].role,
    pods: (pods.length === all.length ? all : pods.slice()) as NonEmpty<Pod>,
  }));
}
