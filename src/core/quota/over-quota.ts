import { type Amounts, formatAmount } from "../model/amounts.ts";
import type { Excess } from "./charge.ts";

export interface Limited {
  readonly name: string;
  /** A resource that is left out has no cap. */
  readonly limit: Amounts;
}

/** A flood makes thousands of these in each pass, so the sentence is written on demand. */
export class OverQuota implements Excess {
  readonly reason = "OverQuota";
  readonly moreNodesHelp = false;
  readonly resource: string;
  readonly #quota: Limited;
  readonly #booked: number;
  readonly #wanted: number;

  constructor(quota: Limited, resource: string, booked: number, wanted: number) {
    this.#quota = quota;
    this.resource = resource;
    this.#booked = booked;
    this.#wanted = wanted;
  }

  get #most(): number {
    return this.#quota.limit[this.resource] ?? Infinity;
  }

  /** It is too much by itself, so waiting cannot help. */
  get final(): boolean {
    return this.#wanted > this.#most;
  }

  get message(): string {
    const { name } = this.#quota;
    const amount = (some: number): string => formatAmount(this.resource, some);
    const rule = `Tenant ${name} may have ${amount(this.#most)} of ${this.resource} at once.`;
    return this.final
      ? `${rule} This alone needs ${amount(this.#wanted)}.`
      : `${rule} It has ${amount(this.#booked)} in use, held or reserved, and this needs ${amount(this.#wanted)} more.`;
  }
}
