import { largest } from "../../core/base/collections.ts";
import { formatDuration, parseDuration } from "../../core/base/duration.ts";
import type { Topology } from "../../core/match/demand.ts";
import type { Amounts } from "../../core/model/amounts.ts";
import type { Dependency, Marks, OwnPod, PoolMarks, ReleaseTerms } from "../ports/cluster.ts";
import { noticeOf } from "../ports/cluster.ts";
import type { LimitChanges } from "../ports/records.ts";
import type { Tenant } from "../tenants/tenant.ts";
import type { Member } from "./member.ts";
import { sliceDisputeOf } from "./slices.ts";

/** What a group's members ask for, taken together. */
export interface Terms {
  /** As stated by a mark. */
  readonly size: number | undefined;
  /** Some member's workload is of a kind whose size Berth cannot read. */
  readonly unreadWorkload: boolean;
  /** The highest. */
  readonly priority: number;
  /** The longest. */
  readonly timeLimitMs: number | undefined;
  /** No member states a limit for the gang, so each pod's runs from its own start. */
  readonly ownLimits: boolean;
  readonly spares: number;
  readonly minTimeMs: number | undefined;
  readonly notBefore: number | undefined;
  readonly after: readonly Dependency[];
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

/** @param tenant its rules on time limits are applied */
export function termsOf(members: readonly Pick<Member, "pod">[], tenant?: Tenant): Terms {
  const pods = members.map(({ pod }) => pod);
  const agreement = new Agreement(pods);
  const size = agreement.on(
    "its size",
    (marks) => marks.size?.pods,
    (marks) => marks.size?.source,
  );
  const required = agreement.on("its required topology", ({ topology }) => topology.required);
  const preferred = agreement.on("its preferred topology", ({ topology }) => topology.preferred);
  const hold = agreement.on("berth.dev/hold", (marks) => marks.hold);
  const pools = pods.some(({ marks }) => marks.pools) ? poolTermsOf(agreement) : undefined;
  const shared = pods.some(({ marks }) => marks.shared) ? releaseTermsOf(pods, agreement) : undefined;

  const limited = pods.filter(({ timeLimitMs }) => timeLimitMs !== undefined);
  const onlyOwnLimits = limited.every(({ ownLimit }) => ownLimit);
  // A pod's own limit is no limit on a gang in which another pod has none.
  const limits = onlyOwnLimits && limited.length < pods.length ? [] : limited;
  const statedMs = largest(limits, ({ timeLimitMs }) => timeLimitMs);
  const timeLimitMs = tenant ? tenant.timeLimit(statedMs) : statedMs;
  const minTimeMs = largest(pods, ({ marks }) => marks.minTimeMs);
  const invalid = pods.find(({ gate }) => gate?.reason === "InvalidGroup");
  return {
    size,
    unreadWorkload: pods.some(({ marks: { workload } }) => workload && workload.podSet === undefined),
    priority: largest(pods, ({ priority }) => priority) ?? 0,
    timeLimitMs,
    spares: largest(pods, ({ marks }) => marks.spares) ?? 0,
    minTimeMs,
    notBefore: largest(pods, ({ marks }) => marks.notBefore),
    after: pods.some(({ marks }) => marks.after) ? dependenciesOf(pods) : [],
    ownLimits: onlyOwnLimits && statedMs !== undefined,
    topology: { required, preferred },
    preemptible: pods.every(({ marks }) => marks.preemptible),
    preempts: pods.every(({ marks }) => marks.preempts),
    pools,
    shared,
    hold,
    minResources: pods.find(({ marks }) => marks.minResources)?.marks.minResources,
    fault: invalid
      ? `Pod ${invalid.name}: ${invalid.gate?.message}`
      : (agreement.dispute ??
        sliceDisputeOf(pods) ??
        timeFaultOf(pods, timeLimitMs, minTimeMs) ??
        tenant?.objection(statedMs)),
  };
}

function dependenciesOf(pods: readonly OwnPod[]): Dependency[] {
  const all = pods.flatMap(({ marks }) => marks.after ?? []);
  return [...new Map(all.map((dependency) => [`${dependency.on}:${dependency.name}`, dependency])).values()];
}

function timeFaultOf(
  pods: readonly OwnPod[],
  limitMs: number | undefined,
  minTimeMs: number | undefined,
): string | undefined {
  if (limitMs === undefined)
    return minTimeMs === undefined ? undefined : "It has berth.dev/min-time, and no time limit to shorten.";
  const shortestMs = minTimeMs ?? limitMs;
  if (shortestMs > limitMs)
    return `Its berth.dev/min-time of ${formatDuration(shortestMs)} is longer than its time limit of ${formatDuration(limitMs)}.`;
  const noticeMs = largest(pods, noticeOf) ?? 0;
  return noticeMs > 0 && noticeMs >= shortestMs
    ? `Its notice of ${formatDuration(noticeMs)} leaves it no time to run within ${formatDuration(shortestMs)}.`
    : undefined;
}

/** The limit that the group's pods state, as it has been extended or cut. */
export function timeLimitOf(
  { timeLimitMs }: Terms,
  { extendedMs = 0, cutMs = 0 }: LimitChanges = {},
): number | undefined {
  return timeLimitMs === undefined ? undefined : timeLimitMs + extendedMs - cutMs;
}

function releaseTermsOf(pods: readonly OwnPod[], agreement: Agreement): ReleaseTerms {
  agreement.on("berth.dev/coordination", ({ shared }) => (shared ? "shared" : "independent"));
  const release = agreement.on("berth.dev/release", ({ shared }) => shared?.release);
  const front = agreement.on("berth.dev/front", ({ shared }) => shared?.front);
  const [one, other] = pods.filter(({ marks }) => marks.shared?.role === "producer");
  if (one && other)
    agreement.dispute ??= `A gang has one producer, but ${one.name} and ${other.name} both have that role.`;
  return { release, front, longestWaitMs: largest(pods, ({ marks }) => marks.shared?.longestWaitMs) };
}

function poolTermsOf(agreement: Agreement): Terms["pools"] {
  const by = agreement.on("berth.dev/choose-backend", ({ pools }) => pools?.choose?.by);
  const within = agreement.on("the wait in berth.dev/choose-backend", ({ pools }) =>
    pools?.choose?.withinMs ? formatDuration(pools.choose.withinMs) : undefined,
  );
  return {
    choose: by && { by, withinMs: within === undefined ? undefined : parseDuration(within) },
    once: agreement.onEach("its berth.dev/group-resources for ", ({ pools }) => pools?.once),
    require: agreement.onEach("berth.dev/require-", ({ pools }) => pools?.require),
  };
}

/** Reads values that any pod may state, and that no two may state differently. */
class Agreement {
  /** The first disagreement. */
  dispute: string | undefined;
  readonly #pods: readonly OwnPod[];

  constructor(pods: readonly OwnPod[]) {
    this.#pods = pods;
  }

  on<T>(
    subject: string,
    read: (marks: Marks) => T | undefined,
    sourceOf?: (marks: Marks) => unknown,
  ): T | undefined {
    let first: { pod: string; value: T } | undefined;
    for (const { name, marks } of this.#pods) {
      const value = read(marks);
      if (value === undefined || value === first?.value) continue;
      if (first) {
        const what = sourceOf ? `${subject} (${sourceOf(marks)})` : subject;
        this.dispute ??= `Its pods disagree on ${what}: ${first.pod} says "${first.value}" and ${name} says "${value}".`;
      }
      first ??= { pod: name, value };
    }
    return first?.value;
  }

  onEach<T>(
    prefix: string,
    read: (marks: Marks) => Readonly<Record<string, T>> | undefined,
  ): Record<string, T> {
    const keys = new Set(this.#pods.flatMap(({ marks }) => Object.keys(read(marks) ?? {})));
    const entries = [...keys].flatMap((key): [string, T][] => {
      const value = this.on(prefix + key, (marks) => {
        const values = read(marks);
        return values && Object.hasOwn(values, key) ? values[key] : undefined;
      });
      return value === undefined ? [] : [[key, value]];
    });
    return Object.fromEntries(entries);
  }
}
