import { groupBy, sum } from "../../core/base/collections.ts";
import { plural } from "../../core/base/plural.ts";
import { LWS } from "../kinds/leader-worker-set.ts";
import { valueAt } from "../kinds/paths.ts";
import { MOST_PODS } from "../marks/mark-values.ts";
import type { StatedRole, StatedShape } from "../pods/shape.ts";
import { MOST_ROLES } from "../shapes/schema.ts";
import { type Counts, leastOf, mostOf, podsIn, stagesOf } from "./counts.ts";
import { type Manifest, manifestsIn, nameOf } from "./documents.ts";
import { type Part, partOf } from "./parts.ts";
import { roleOf } from "./role.ts";
import { spareRoleOf, sparesOf } from "./spares.ts";
import { DEFAULT_TERMS, type WorkloadTerms } from "./terms.ts";
import { workloadsIn } from "./workloads.ts";

/** What the kinds write for "no maximum" is at least this. */
const UNBOUNDED = 2 ** 31 - 1;
/** A hub keeps only a few KiB of a job's shapes, and leaves rules about other pods to the cluster. */
const FEW_ROLES = 4;

export interface Gang {
  readonly shape: StatedShape;
  /** Set if it runs in stages that do not fit in each other's room, with the widest first. `shape` has room for any. */
  readonly stages?: readonly StatedShape[];
  /** Set if it can have more pods than it needs. The most may be `Infinity`. */
  readonly range?: { readonly least: number; readonly most: number };
  /** Set if its workload makes several gangs of this shape. */
  readonly replicas?: number;
  /** How many of the shape's pods are spares. */
  readonly spares?: number;
  readonly namespace?: string;
  readonly timeLimitMs?: number;
  /** What bears on its start, and is not in its shape. */
  readonly omissions?: readonly string[];
}

export interface ReadOptions {
  readonly terms?: WorkloadTerms;
  /** Takes each gang at its most size, and not at its least. */
  readonly atMost?: boolean;
}

export function gangsIn(text: string, options?: ReadOptions): Gang[] {
  return gangsOf(manifestsIn(text), options);
}

/** One for each group, and for each workload that names none. */
export function gangsOf(
  manifests: readonly Manifest[],
  { terms = DEFAULT_TERMS, atMost = false }: ReadOptions = {},
): Gang[] {
  /** If none names Berth, the question is what would happen if all did. */
  function berths<T>(all: readonly T[], setOf: (item: T) => Part["set"]): readonly T[] {
    const named = all.filter((item) =>
      terms.schedulerNames.includes(setOf(item).template?.spec?.schedulerName ?? ""),
    );
    return named.length > 0 ? named : all;
  }

  const parts = workloadsIn(manifests, terms).flatMap((workload) =>
    berths(workload.podSets, (set) => set).map((set) =>
      partOf(workload, set, manifests, terms.topologyLevels),
    ),
  );
  if (parts.length === 0) throw new Error("it makes no pods");
  const gangs = groupBy(
    parts,
    ({ workload, marks }) => (!marks.implicit && marks.group) || workload.manifest,
  );
  return Array.from(gangs, ([key, own]) =>
    gangOf(
      typeof key === "string" ? key : nameOf(key),
      berths(own, ({ set }) => set),
      atMost,
    ),
  );
}

/** The shapes for a hub, of which any would do. Stages that cannot have room side by side share that of the widest. */
export function alternativesOf({ shape, stages: [widest] = [] }: Gang): StatedShape[] {
  return [shape, ...(widest ? [{ ...widest, name: "its widest stage" }] : [])].map((some) =>
    some.roles.length > FEW_ROLES ? { ...some, roles: withoutPodRules(some.roles) } : some,
  );
}

function gangOf(name: string, parts: readonly Part[], atMost: boolean): Gang {
  const marks = parts.map((part) => part.marks);
  const all: Counts = new Map(parts.map((part) => [part, mostOf(part)]));
  const most = podsIn(all) < UNBOUNDED ? podsIn(all) : Infinity;
  // An array starts with one task. Any other workload that is no gang is taken as one.
  const sized = parts.find(
    ({ marks: { group, size, independent }, isArray }) => group && size && (!independent || isArray),
  );
  const size = sized?.marks.size?.pods;
  if (size !== undefined && size > most)
    throw new Error(`group ${name} has the size ${size}, but it makes ${plural(most, "pod")}`);
  if (atMost && most === Infinity)
    throw new Error(
      `${name} can grow without bound. Give it a maximum, such as maxReplicas on each worker group`,
    );
  const least = leastOf(parts, size);
  const counts = atMost ? all : least;
  if (podsIn(counts) === 0) throw new Error(`${name} needs no pods to start`);
  if (podsIn(counts) > MOST_PODS)
    throw new Error(`${name} has ${podsIn(counts)} pods, and a gang may have ${MOST_PODS}`);

  const { envelope, stages } = stagesOf(counts);
  const spares = sparesOf(parts);
  const crowded = envelope.size + Math.sign(spares) > MOST_ROLES;
  const replicated = parts.find(({ workload }) => workload.owner?.groupPerReplica)?.workload.manifest;
  const shapeOf = (some: Counts): StatedShape => {
    const firstOf = ({ pod }: Part): number => pod.rank?.first ?? 0;
    const roles = [...some]
      .sort(([a], [b]) => firstOf(a) - firstOf(b))
      .flatMap(([part, count]) => (count > 0 ? roleOf(part, count) : []))
      .concat(spareRoleOf(some, spares));
    return {
      name,
      roles: crowded ? withoutPodRules(roles) : roles,
      requiredTopology:
        marks.find(({ topology }) => topology.required)?.topology.required ??
        replicated?.metadata.annotations?.[`${LWS}/exclusive-topology`],
      preferredTopology: marks.find(({ topology }) => topology.preferred)?.topology.preferred,
      // A shared gang's pool requests count once, though each of its pods states them.
      groupResources: Object.assign(
        {},
        ...marks.flatMap(({ shared, pools }) => [shared && pools?.each, pools?.once]),
      ),
      require: Object.assign({}, ...marks.map(({ pools }) => pools?.require)),
    };
  };
  const limits = parts.flatMap(({ pod }) => pod.timeLimitMs ?? []);
  const replicas = Number(valueAt(replicated, ["spec", "replicas"]));
  return {
    shape: shapeOf(envelope),
    stages: stages[0] && podsIn(stages[0]) < podsIn(envelope) ? stages.map(shapeOf) : undefined,
    range: podsIn(least) < most ? { least: podsIn(least), most } : undefined,
    replicas: replicas > 1 ? replicas : undefined,
    spares: spares || undefined,
    namespace: parts[0]?.workload.manifest.metadata.namespace,
    timeLimitMs: limits.length > 0 ? Math.max(...limits) : undefined,
    omissions: [
      ...(marks.some(({ minResources }) => minResources) ? ["its PodGroup's minResources"] : []),
      ...(crowded ? ["its rules about other pods"] : []),
    ],
  };
}

/** A shape may have only so many roles, and a JobSet with an exclusive topology has one for each Job. */
function withoutPodRules(roles: readonly StatedRole[]): StatedRole[] {
  const plain = roles.map(({ labels, topologySpreadConstraints, affinity, ...role }) => ({
    ...role,
    affinity: affinity?.nodeAffinity && { nodeAffinity: affinity.nodeAffinity },
  }));
  const alike = groupBy(plain, ({ count, ...rest }) => JSON.stringify(rest));
  return Array.from(alike.values(), (some) => ({ ...some[0], count: sum(some, ({ count }) => count) }));
}
