import { atOnce, type Steps } from "../../core/base/steps.ts";
import type {
  Changes,
  ExclusionRecord,
  FiguresRecord,
  GroupRecord,
  LeaseRecord,
  MemberRecord,
  OrderRecord,
  PastPod,
  ReservationRecord,
  Sighting,
  UsageRecord,
} from "../ports/records.ts";
import type { EndedFilter } from "../ports/store.ts";
import type { GroupView, Notice, Update } from "../ports/view.ts";
import type { Effect } from "./effect.ts";
import type { OutsideRequest } from "./outside-request.ts";

const ROWS_PER_STEP = 256;

/** It is read once at the end of the cycle, however often it has changed. */
interface Recordable<R> {
  record(): R;
}

/** The rows of one table that have changed in this cycle. */
class Table<R, Key = string> {
  readonly #rows = new Map<Key, Recordable<R> | undefined>();

  get size(): number {
    return this.#rows.size;
  }

  save(key: Key, row: Recordable<R>): void {
    this.#rows.set(key, row);
  }

  put(key: Key, record: R): void {
    this.save(key, { record: () => record });
  }

  delete(key: Key): void {
    this.#rows.set(key, undefined);
  }

  /** The records to save, and the keys to delete. */
  flush(): [R[], Key[]] {
    return this.size === 0 ? [[], []] : atOnce(this.flushInSteps());
  }

  *flushInSteps(): Steps<[R[], Key[]]> {
    const [saved, deleted]: [R[], Key[]] = [[], []];
    for (const [key, row] of this.#rows) {
      if (row) saved.push(row.record());
      else deleted.push(key);
      if ((saved.length + deleted.length) % ROWS_PER_STEP === 0) yield;
    }
    if (this.size > 0) this.#rows.clear();
    return [saved, deleted];
  }
}

export interface CycleOutput {
  /** Missing if there is nothing to commit. */
  readonly changes: Changes | undefined;
  readonly effects: readonly Effect[];
  readonly requests: readonly OutsideRequest[];
  readonly lookups: readonly EndedFilter[];
  readonly update: Update;
}

/** Collects what one cycle has to store, do and tell. */
export class Journal {
  readonly groups = new Table<GroupRecord, number>();
  readonly members = new Table<MemberRecord>();
  readonly leases = new Table<LeaseRecord>();
  readonly reservations = new Table<ReservationRecord>();
  readonly figures = new Table<FiguresRecord>();
  readonly sightings = new Table<Sighting>();
  readonly exclusions = new Table<ExclusionRecord>();
  readonly usage = new Table<UsageRecord>();
  readonly orders = new Table<OrderRecord>();
  readonly history: Notice[] = [];
  readonly pastPods: PastPod[] = [];
  readonly effects: Effect[] = [];
  readonly requests: OutsideRequest[] = [];
  /** Questions to the archive. */
  readonly lookups: EndedFilter[] = [];
  /** What subscribers are to hear of. */
  readonly shownGroups = new Set<{ view(): GroupView }>();
  readonly shownHolds = new Table<Update["holds"][number]>();

  *flush(): Steps<CycleOutput> {
    const effects = this.effects.splice(0);
    const requests = this.requests.splice(0);
    const history = this.history.splice(0);
    const groups: GroupView[] = [];
    for (const group of this.shownGroups) if (groups.push(group.view()) % ROWS_PER_STEP === 0) yield;
    if (groups.length > 0) this.shownGroups.clear();
    // Even an empty commit proves that this is still the leader, which every act but a poll needs.
    const acts = effects.length > 0 || requests.some(({ type }) => type !== "poll" && type !== "list");
    const ordersChanged = this.orders.size > 0;
    const changes = acts || this.#changed() ? yield* this.#changes(history) : undefined;
    return {
      changes,
      effects,
      requests,
      lookups: this.lookups.splice(0),
      update: { groups, history, holds: this.shownHolds.flush()[0], ordersChanged },
    };
  }

  #changed(): boolean {
    const { groups, members, leases, reservations, figures, sightings, exclusions, usage, orders } = this;
    return [groups, members, leases, reservations, figures, sightings, exclusions, usage, orders].some(
      ({ size }) => size,
    );
  }

  *#changes(history: readonly Notice[]): Steps<Changes> {
    const [members, departed] = yield* this.members.flushInSteps();
    const [leases, released] = this.leases.flush();
    const [reservations, dropped] = this.reservations.flush();
    return {
      groups: (yield* this.groups.flushInSteps())[0],
      members,
      leases,
      reservations,
      figures: this.figures.flush()[0],
      sightings: this.sightings.flush()[0],
      exclusions: this.exclusions.flush()[0],
      usage: this.usage.flush()[0],
      orders: this.orders.flush()[0],
      deleted: { members: departed, leases: released, reservations: dropped },
      history,
      pastPods: this.pastPods.splice(0),
    };
  }
}
