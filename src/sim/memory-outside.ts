import type { Labels } from "../core/model/labels.ts";
import type {
  Availability,
  Failure,
  ListedLease,
  Objection,
  Outside,
  Proposal,
} from "../engine/ports/outside.ts";

/** A provider as the protocol describes it. */
export class MemoryProvider {
  total: number;
  /** Units that others have. */
  outside = 0;
  /** Set to why it cannot be reached. */
  down: string | undefined;
  attributes: Labels = {};
  polls = 0;
  /** Units by id. */
  readonly leases = new Map<string, number>();
  /** Whether it answers the optional call for its leases. */
  lists = true;
  readonly #groups = new Map<string, string>();
  readonly #released = new Set<string>();
  readonly #lost = new Set<string>();

  constructor(total: number) {
    this.total = total;
  }

  get inUse(): number {
    return [...this.leases.values()].reduce((sum, units) => sum + units, this.outside);
  }

  availability(): Availability {
    this.polls++;
    return { total: this.total, inUse: this.inUse, lost: [...this.#lost] };
  }

  lease(id: string, count: number, group: string): { attributes: Labels } | Failure {
    if (this.#released.has(id)) return { failure: "it has been released" };
    if (!this.leases.has(id) && this.inUse + count > this.total) return { failure: "too few are free" };
    this.leases.set(id, count);
    this.#groups.set(id, group);
    return { attributes: this.attributes };
  }

  release(id: string): undefined {
    this.leases.delete(id);
    this.#groups.delete(id);
    this.#lost.delete(id);
    this.#released.add(id);
  }

  list(): ListedLease[] {
    const { attributes } = this;
    return Array.from(this.#groups, ([id, group]) => ({
      id,
      group,
      count: this.leases.get(id) ?? 0,
      attributes,
    }));
  }

  lose(id: string): void {
    this.#lost.add(id);
  }
}

/** Providers by pool name, and the operator's prologue. */
export class MemoryOutside implements Outside {
  readonly providers = new Map<string, MemoryProvider>();
  check: (proposal: Proposal) => Objection | undefined = () => undefined;

  async availability(pool: string): Promise<Availability | Failure> {
    return this.#ask(pool, (provider) => provider.availability());
  }

  async lease(pool: string, id: string, count: number, group: string): ReturnType<Outside["lease"]> {
    return this.#ask(pool, (provider) => provider.lease(id, count, group));
  }

  async release(pool: string, id: string): Promise<Failure | undefined> {
    return this.#ask(pool, (provider) => provider.release(id));
  }

  async leases(pool: string): ReturnType<Outside["leases"]> {
    return this.#ask(pool, (provider) => (provider.lists ? { leases: provider.list() } : undefined));
  }

  async prologue(proposal: Proposal): Promise<Objection | undefined> {
    return this.check(proposal);
  }

  #ask<T>(pool: string, question: (provider: MemoryProvider) => T): T | Failure {
    const provider = this.providers.get(pool);
    if (!provider) return { failure: "there is no such provider" };
    return provider.down === undefined ? question(provider) : { failure: provider.down };
  }
}
