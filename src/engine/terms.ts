import { ensure } from "../core/base/collections.ts";
import type { Topology } from "../core/match/demand.ts";
import type { Amounts } from "../core/model/amounts.ts";
import type { Group, Member } from "./group.ts";
import type { ClusterPod, Controller, PoolMarks, ReleaseTerms } from "./ports/cluster.ts";
import type { State } from "./state.ts";

/** What a group's members ask for, taken together. */
export interface Terms {
  /** As stated, or else summed over the controllers. */
  readonly size: number | undefined;
  readonly stated: boolean;
  /** How many of `size` will never exist again, since their work is done. */
  readonly spent: number;
  /** Those that have a pod among the members, by UID. */
  readonly controllers: ReadonlyMap<string, Controller>;
  /** The highest. */
  readonly priority: number;
  /** The longest. */
  readonly timeLimitMs: number | undefined;
  /** No member states a limit for the gang, so each pod's runs from its own start. */
  readonly ownLimits: boolean;
  readonly topology: Topology;
  readonly preemptible: boolean;
  readonly preempts: boolean;
  /** Missing if no member wants a pool. */
  readonly pools: Omit<PoolMarks, "each"> | undefined;
  /** Missing unless it is a shared gang. */
  readonly shared: ReleaseTerms | undefined;
  /** The id of the hold that it claims. */
  readonly hold: string | undefined;
  readonly minResources: Amounts | undefined;
  /** A bad mark, or members that disagree. */
  readonly fault: string | undefined;
}

/** The terms, under the rules of the group's tenant. */
export function termsIn({ tenants }: State, { namespace }: Group, members: readonly Member[]): Terms {
  const terms = termsOf(members);
  const tenant = tenants.of(namespace);
  if (!tenant) return terms;
  const fault = terms.fault ?? tenant.objection(terms.timeLimitMs);
  return { ...terms, timeLimitMs: tenant.timeLimit(terms.timeLimitMs), fault };
}

export function termsOf(members: readonly Member[]): Terms {
  const controllers = new Map<string, Controller>();
  const size = new Agreement<number>("its size");
  const required = new Agreement<string>("its required topology");
  const preferred = new Agreement<string>("its preferred topology");
  const hold = new Agreement<string>("berth.dev/hold");
  let minResources: Amounts | undefined;
  let priority = -Infinity;
  let timeLimitMs: number | undefined;
  let ownLimits = true;
  let unlimited = false;
  let preemptible = true;
  let preempts = true;
  let fault: string | undefined;
  let sharing = false;
  const wanting: ClusterPod[] = [];
  for (const { pod } of members) {
    const marks = pod.marks!;
    if (marks.controller) controllers.set(marks.controller.uid, marks.controller);
    size.hear(pod.name, marks.group === undefined ? 1 : marks.size?.pods, marks.size?.source);
    required.hear(pod.name, marks.topology.required);
    preferred.hear(pod.name, marks.topology.preferred);
    hold.hear(pod.name, marks.hold);
    minResources ??= marks.minResources;
    priority = Math.max(priority, pod.priority);
    if (pod.timeLimitMs === undefined) unlimited = true;
    else {
      timeLimitMs = Math.max(timeLimitMs ?? 0, pod.timeLimitMs);
      ownLimits &&= pod.ownLimit === true;
    }
    preemptible &&= marks.preemptible;
    preempts &&= marks.preempts;
    if (marks.pools) wanting.push(pod);
    sharing ||= marks.shared !== undefined;
    if (pod.obstacle?.reason === "InvalidGroup") fault ??= `Pod ${pod.name}: ${pod.obstacle.message}`;
  }

  let owned: number | undefined = controllers.size > 0 ? 0 : undefined;
  let spent = 0;
  for (const controller of controllers.values()) {
    owned = owned === undefined || controller.size === undefined ? undefined : owned + controller.size;
    spent += controller.spent;
  }
  const pools = wanting.length > 0 ? poolTermsOf(wanting) : undefined;
  const shared = sharing ? releaseTermsOf(members.map(({ pod }) => pod)) : undefined;
  return {
    size: size.value ?? owned,
    stated: size.value !== undefined,
    spent,
    controllers,
    priority,
    timeLimitMs: ownLimits && unlimited ? undefined : timeLimitMs,
    ownLimits: ownLimits && !unlimited && timeLimitMs !== undefined,
    topology: { required: required.value, preferred: preferred.value },
    preemptible,
    preempts,
    pools,
    shared,
    hold: hold.value,
    minResources,
    fault: fault ?? [size, required, preferred, hold, pools, shared].find((part) => part?.dispute)?.dispute,
  };
}

function releaseTermsOf(pods: readonly ClusterPod[]): ReleaseTerms & { dispute: string | undefined } {
  const coordination = new Agreement<string>("berth.dev/coordination");
  const release = new Agreement<NonNullable<ReleaseTerms["release"]>>("berth.dev/release");
  const front = new Agreement<number>("berth.dev/front");
  let longestWaitMs: number | undefined;
  for (const { name, marks } of pods) {
    const { shared } = marks!;
    coordination.hear(name, shared ? "shared" : "independent");
    release.hear(name, shared?.release);
    front.hear(name, shared?.front);
    if (shared?.longestWaitMs) longestWaitMs = Math.max(longestWaitMs ?? 0, shared.longestWaitMs);
  }
  const [one, other] = pods.filter(({ marks }) => marks!.shared?.role === "producer");
  const rivalry = other && `A gang has one producer, but ${one!.name} and ${other.name} both have that role.`;
  const dispute = coordination.dispute ?? release.dispute ?? front.dispute ?? rivalry;
  return { release: release.value, front: front.value, longestWaitMs, dispute };
}

function poolTermsOf(pods: readonly ClusterPod[]): Terms["pools"] & { dispute: string | undefined } {
  const once = agree(pods, (pools) => pools.once, "its berth.dev/group-resources for ");
  const attributes = agree(pods, (pools) => pools.require, "berth.dev/require-");
  return { once: once.values, require: attributes.values, dispute: once.dispute ?? attributes.dispute };
}

/** An `Agreement` on each key. */
function agree<T>(
  pods: readonly ClusterPod[],
  read: (pools: PoolMarks) => Readonly<Record<string, T>>,
  subject: string,
): { values: Record<string, T>; dispute: string | undefined } {
  const byKey = new Map<string, Agreement<T>>();
  for (const { name, marks } of pods) {
    for (const [key, value] of Object.entries(read(marks!.pools!)))
      ensure(byKey, key, () => new Agreement<T>(subject + key)).hear(name, value);
  }
  const all = [...byKey];
  return {
    values: Object.fromEntries(all.map(([key, { value }]) => [key, value!])),
    dispute: all.find(([, { dispute }]) => dispute)?.[1].dispute,
  };
}

/** A value that any member may state, and no two may state differently. */
class Agreement<T> {
  value: T | undefined;
  dispute: string | undefined;
  #speaker = "";
  readonly #subject: string;

  constructor(subject: string) {
    this.#subject = subject;
  }

  hear(pod: string, value: T | undefined, source?: string): void {
    if (value === undefined || value === this.value) return;
    if (this.value === undefined) {
      this.value = value;
      this.#speaker = pod;
      return;
    }
    const subject = source ? `${this.#subject} (${source})` : this.#subject;
    this.dispute ??= `Its pods disagree on ${subject}: ${this.#speaker} says "${this.value}" and ${pod} says "${value}".`;
  }
}
