interface Entry {
  readonly units: number;
  readonly since: number;
  /** How many of the units the server's figure is taken to include. */
  seen: number;
  /** From then on it is taken to include them all. */
  dueBy: number;
}

/** How a server's last figure was divided. */
export interface LedgerBalance {
  readonly outside: number;
  /** By id: the units of ours that the figure is taken to include. */
  readonly seen: Readonly<Record<string, number>>;
}

/**
 * Splits a server's "in use" into ours and everybody else's. A job checks its licences out some time after
 * it starts, so until then they must be added to that figure, and afterwards must not be.
 */
export class Ledger {
  /** Units in use by others, as of the last observation. */
  outside = 0;
  #observed = false;
  readonly #entries = new Map<string, Entry>();

  get own(): number {
    let units = 0;
    for (const entry of this.#entries.values()) units += entry.units;
    return units;
  }

  get balance(): LedgerBalance {
    return {
      outside: this.outside,
      seen: Object.fromEntries(Array.from(this.#entries, ([id, { seen }]) => [id, seen])),
    };
  }

  /** Takes up an earlier balance, once the entries have been added again. */
  resume({ outside, seen }: LedgerBalance): void {
    for (const [id, entry] of this.#entries) entry.seen = seen[id] ?? 0;
    this.outside = outside;
    this.#observed = true;
  }

  add(id: string, units: number, since: number): void {
    if (!this.#entries.has(id)) this.#entries.set(id, { units, since, seen: 0, dueBy: Infinity });
  }

  /** Without this, a checkout that is hidden by someone else's check-in would be counted twice for good. */
  expect(id: string, by: number): void {
    const entry = this.#entries.get(id);
    if (entry) entry.dueBy = Math.min(entry.dueBy, by);
  }

  remove(id: string): void {
    this.#entries.delete(id);
  }

  /** A rise in use is put down to our jobs that have yet to check out, oldest first; the rest is others'. */
  observe(inUse: number, asOf: number): void {
    let others = inUse;
    for (const entry of this.#entries.values()) {
      if (entry.dueBy <= asOf) entry.seen = entry.units;
      others -= entry.seen;
    }
    for (const entry of this.#observed ? this.#entries.values() : []) {
      const rise =
        entry.since <= asOf ? Math.max(0, Math.min(others - this.outside, entry.units - entry.seen)) : 0;
      entry.seen += rise;
      others -= rise;
    }
    this.outside = Math.max(0, others);
    this.#observed = true;
  }
}
