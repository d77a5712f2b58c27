import { ensure, groupBy, SetMap } from "../base/collections.ts";
import { isSliced, type Rank, sliceIdOf } from "../model/ranks.ts";
import { isPlaceholder, type Pod } from "../model/specs.ts";
import type { Assignment, Node, Placement } from "../timeline/booking.ts";

interface Mate {
  readonly rank: Rank;
  readonly node: Node;
}

/** What a gang's placed pods settle for those that join them: the domains of their slices, and the indexes that are taken. */
export class Anchors {
  readonly #domains = new Map<string, string>();
  /** By sequence. */
  readonly #taken = new SetMap<string, number>();
  #key: string | undefined;

  constructor(placed: Placement = []) {
    const mates = placed.flatMap(({ pod: { rank }, node }) => (rank ? { rank, node } : []));
    const isKnown = ({ rank }: Mate): boolean => rank.index !== undefined || rank.slice !== undefined;
    for (const mate of mates) if (isKnown(mate)) this.#add(mate);
    const unnumbered = mates.filter((mate) => !isKnown(mate));
    for (const some of groupBy(unnumbered, ({ rank }) => rank.sequence).values()) this.#number(some, 0, 0);
  }

  /** Equal for anchors that tie the same slices to the same domains. */
  get key(): string {
    this.#key ??= JSON.stringify([...this.#domains]);
    return this.#key;
  }

  add({ pod: { rank }, node }: Assignment): void {
    if (rank) this.#add({ rank, node });
  }

  domainOf(sliceId: string): string | undefined {
    return this.#domains.get(sliceId);
  }

  /** The pods, with a vacant index for each that needs one and has none. */
  numbered(pods: readonly Pod[]): readonly Pod[] {
    const lacksIndex = (pod: Pod): boolean =>
      pod.rank?.index === undefined && (isSliced(pod) || isPlaceholder(pod));
    const used = new SetMap<string, number>();
    for (const { rank } of pods) if (rank?.index !== undefined) used.add(rank.sequence, rank.index);
    const cursors = new Map<string, { next: number }>();
    return pods.map((pod) => {
      if (!pod.rank || !lacksIndex(pod)) return pod;
      const { sequence, first = 0, slices, slice } = pod.rank;
      const cursor = ensure(cursors, `${sequence} ${first}`, () => ({ next: first }));
      while (used.get(sequence).has(cursor.next) || this.#taken.get(sequence).has(cursor.next)) cursor.next++;
      used.add(sequence, cursor.next);
      return { ...pod, rank: { sequence, first: pod.rank.first, slices, slice, index: cursor.next } };
    });
  }

  /** Whether each slice of a placement is in one domain, which is that of its placed pods if it has any. */
  allow(placement: Placement): boolean {
    const chosen = new Map<string, string>();
    return placement.every(
      ({ pod: { rank }, node }) =>
        rank?.slices.every(({ key, soft }, depth) => {
          const [id, domain] = [sliceIdOf(rank, depth), node.domain(key)];
          return (
            soft || (domain !== undefined && domain === ensure(chosen, id, () => this.domainOf(id) ?? domain))
          );
        }) ?? true,
    );
  }

  #add({ rank, node }: Mate): void {
    if (rank.index !== undefined) this.#taken.add(rank.sequence, rank.index);
    for (const [depth, { key }] of rank.slices.entries()) {
      const domain = node.domain(key);
      if (domain !== undefined) ensure(this.#domains, sliceIdOf(rank, depth), () => domain);
    }
    this.#key = undefined;
  }

  /**
   * Pods with no index are numbered by where they are, so nothing has to be stored. Each domain begins a new slice,
   * and the vacancies are thus in the domains that have lost a pod. Gives the next index.
   */
  #number(mates: readonly Mate[], depth: number, from: number): number {
    const level = mates[0]?.rank.slices[depth];
    if (!level) {
      for (const [i, { rank, node }] of mates.entries())
        this.#add({ rank: { ...rank, index: from + i }, node });
      return from + mates.length;
    }
    const { key, size } = level;
    const domains = [...groupBy(mates, ({ node }) => node.domain(key)).values()];
    // The one that is furthest from whole has the gang's last slice, which may be short.
    const lack = ({ length }: readonly Mate[]): number => (size - (length % size)) % size;
    let next = from;
    for (const some of domains.sort((a, b) => lack(a) - lack(b)))
      next = size * Math.ceil(this.#number(some, depth + 1, next) / size);
    return next;
  }
}
