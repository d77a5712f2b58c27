import { groupBy, sum } from "../../core/base/collections.ts";
import { envelopeOf, widestFirst } from "../../core/match/envelope.ts";
import { sumAmounts } from "../../core/model/amounts.ts";
import type { Role } from "../../core/model/specs.ts";
import type { Part } from "./parts.ts";

/** How many pods of each part. */
export type Counts = ReadonlyMap<Part, number>;

/** The pods that a gang cannot do without. Those beyond a stated size join later. */
export function leastOf(parts: readonly Part[], size: number | undefined): Counts {
  if (size === undefined) return new Map(parts.map((part) => [part, part.set.count]));
  const counts = new Map<Part, number>();
  let left = size;
  const raiseTo = (wanted: (part: Part) => number): void => {
    for (const part of parts) {
      const had = counts.get(part) ?? 0;
      const more = Math.max(0, Math.min(left, wanted(part) - had));
      counts.set(part, had + more);
      left -= more;
    }
  };
  const ofTask = (part: Part): number => {
    const { own = "", least = {} } = part.marks.tasks ?? {};
    return Math.min(mostOf(part), Object.hasOwn(least, own) ? Number(least[own]) : 0);
  };
  if (sum(parts, ofTask) <= size) raiseTo(ofTask);
  raiseTo(({ set: { count, late, stages } }) => (stages?.[0] ? 0 : Math.min(count, late?.first ?? count)));
  raiseTo(({ set }) => set.count);
  raiseTo(mostOf);
  return counts;
}

export function mostOf({ set }: Part): number {
  return set.most ?? set.count;
}

export function podsIn(counts: Counts): number {
  return sum([...counts.values()], (count) => count);
}

/** The room that would hold each stage in turn, and the stages themselves, with the widest first. */
export function stagesOf(counts: Counts): { envelope: Counts; stages: Counts[] } {
  const begins = new Set(Array.from(counts.keys(), ({ set }) => set.stages?.[0] ?? 0));
  if (begins.size === 1) return { envelope: counts, stages: [] };
  const pods = [...counts].flatMap(([part, count]) =>
    Array.from({ length: count }, () => ({ ...part.pod, part })),
  );
  const stages = Array.from(begins, (stage) =>
    pods.filter(({ part }) => {
      const [from, to] = part.set.stages ?? [0, Infinity];
      return from <= stage && stage <= to;
    }),
  ).filter((stage) => stage.length > 0);
  const countsOf = (some: typeof pods): Counts =>
    new Map(
      Array.from(
        groupBy(some, ({ part }) => part),
        ([part, alike]) => [part, alike.length],
      ),
    );
  // A file does not say what the cluster has, so a pod is measured against what the whole gang asks for.
  const { pods: _, ...whole } = sumAmounts(pods.map(({ role }) => role.requests));
  const share = ({ requests }: Role): number =>
    sum(Object.entries(whole), ([name, total]) => (requests[name] ?? 0) / (total || 1)) || Number.EPSILON;
  return { envelope: countsOf(envelopeOf(stages, share)), stages: widestFirst(stages, share).map(countsOf) };
}
