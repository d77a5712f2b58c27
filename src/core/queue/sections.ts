import { bisect, type NonEmpty } from "../base/collections.ts";
import type { Demand } from "../match/demand.ts";
import { compareStanding } from "../timeline/booking.ts";

/** A section is split once it is twice this long, and joins the next if they are together no longer. */
const USUAL_LENGTH = 64;

/** Whole groups of one priority. It is never changed, only replaced. */
export type Section<D> = Readonly<NonEmpty<D>>;

/** Demands in the order of the line. They are kept in sections, so that a pass can tell which parts are as they were. */
export class Sections<D extends Demand> implements Iterable<D> {
  readonly #all: Section<D>[];

  constructor(all: Section<D>[] = []) {
    this.#all = all;
  }

  get all(): readonly Section<D>[] {
    return this.#all;
  }

  *[Symbol.iterator](): Generator<D> {
    for (const section of this.#all) yield* section;
  }

  toArray(): D[] {
    const demands: D[] = [];
    for (const section of this.#all) for (const demand of section) demands.push(demand);
    return demands;
  }

  copy(): Sections<D> {
    return new Sections(this.#all.slice());
  }

  /** @param group all the demands of one group */
  add(group: readonly D[]): void {
    const [first] = group;
    if (!first) return;
    const ahead = this.#lastUpTo(first);
    const at = [ahead, ahead + 1].find((some) => this.#all[some]?.[0].priority === first.priority);
    const section = at === undefined ? [] : this.#all[at]!;
    const place = placeIn(section, first);
    this.#put(
      at ?? ahead + 1,
      at === undefined ? 0 : 1,
      section.slice(0, place).concat(group, section.slice(place)),
    );
  }

  delete(group: readonly D[]): void {
    const [first] = group;
    if (!first) return;
    const at = this.#lastUpTo(first);
    const [section, next] = [this.#all[at]!, this.#all[at + 1]];
    const rest = section.toSpliced(placeIn(section, first), group.length);
    if (next?.[0].priority === first.priority && rest.length + next.length <= USUAL_LENGTH)
      this.#put(at, 2, rest.concat(next));
    else this.#put(at, 1, rest);
  }

  /** The index of the last section that does not begin behind the demand. */
  #lastUpTo({ spec }: D): number {
    return bisect(this.#all, ([first]) => compareStanding(first.spec.owner, spec.owner) <= 0) - 1;
  }

  #put(at: number, replaced: number, demands: readonly D[]): void {
    const middle = demands.length > 2 * USUAL_LENGTH ? demands[demands.length >> 1] : undefined;
    const cut = middle && (placeIn(demands, middle) || placeBehind(demands, middle));
    const pieces = cut ? [demands.slice(0, cut), demands.slice(cut)] : [demands];
    this.#all.splice(at, replaced, ...pieces.filter((piece): piece is Section<D> => piece.length > 0));
  }
}

function placeIn(demands: readonly Demand[], { spec }: Demand): number {
  return bisect(demands, (other) => compareStanding(other.spec.owner, spec.owner) < 0);
}

function placeBehind(demands: readonly Demand[], { spec }: Demand): number {
  return bisect(demands, (other) => compareStanding(other.spec.owner, spec.owner) <= 0);
}
