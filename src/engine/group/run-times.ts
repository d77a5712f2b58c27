import { SECOND } from "../../core/base/duration.ts";
import type { GroupRecord } from "../ports/records.ts";

const MOST_KEYS = 10_000;

type Named = Pick<GroupRecord, "namespace" | "name">;

/**
 * Predicts a run time as the mean of the same owner's last two, as Tsafrir, Etsion and Feitelson proposed.
 * The owner is the family of groups with one name but for their numbers, or else the namespace.
 */
export class RunTimes {
  readonly #lastTwo = new Map<string, readonly number[]>();

  /** For a group that is over. One that was cancelled says nothing of how long its work takes. */
  learn(group: GroupRecord): void {
    const { state, startedAt, endedAt } = group;
    if (state !== "finished" || startedAt === undefined || endedAt === undefined) return;
    for (const key of keysOf(group)) {
      const runs = [...(this.#lastTwo.get(key) ?? []), endedAt - startedAt].slice(-2);
      this.#lastTwo.delete(key);
      this.#lastTwo.set(key, runs);
    }
    for (const oldest of this.#lastTwo.keys()) {
      if (this.#lastTwo.size <= MOST_KEYS) break;
      this.#lastTwo.delete(oldest);
    }
  }

  predict(group: Named): number | undefined {
    for (const key of keysOf(group)) {
      const [one, other] = this.#lastTwo.get(key) ?? [];
      if (one !== undefined && other !== undefined) return Math.max(SECOND, Math.round((one + other) / 2));
    }
    return undefined;
  }
}

function keysOf({ namespace, name }: Named): string[] {
  const family = name.split("-").filter((word) => !/\d/.test(word));
  return [`${namespace}/${family.join("-")}`, namespace];
}
