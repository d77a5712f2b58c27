import { ensure, sum } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import type { GroupRecord, Prediction } from "../ports/records.ts";
import type { Settings } from "../ports/settings.ts";
import { taskCountsOf } from "../ports/view.ts";

const MOST_KEYS = 50_000;
/** It takes a sort to find the oldest keys. */
const FORGOTTEN_AT_ONCE = MOST_KEYS / 10;
const RUNS_KEPT = 16;
const LEAST_RUNS = 2;
/** The cautious run time is one that this share of the runs kept to. */
const CAUTION = 0.8;
/** Shorter runs count as this long, or one instant failure would decide a geometric mean. */
const FLOOR_MS = 10 * SECOND;

interface Run {
  readonly id: number;
  readonly endedAt: number;
  readonly ms: number;
}

type Predicted = Pick<GroupRecord, "prediction" | "timeLimitMs">;
type Traits = Pick<
  GroupRecord,
  "namespace" | "name" | "submitter" | "size" | "requests" | "timeLimitMs" | "limitChanges"
>;

/** Predicts a group's run time from the latest runs of the groups that are most like it. */
export class RunTimes {
  /** By key. Each list is in the order in which its runs ended. */
  readonly #runs = new Map<string, Run[]>();

  /** For a group that is over. Groups may come in any order and more than once, as they do around a restart. */
  learn(group: GroupRecord): void {
    const { id, state, startedAt, endedAt } = group;
    // A group that was cancelled says nothing of how long its work takes.
    if (state !== "finished" || startedAt === undefined || endedAt === undefined || ranInWaves(group)) return;
    const run = { id, endedAt, ms: endedAt - startedAt };
    for (const key of Object.values(keysOf(group))) {
      const runs = ensure(this.#runs, key, () => []);
      const known = runs.findIndex((other) => other.id === id);
      if (known >= 0) runs.splice(known, 1);
      runs.splice(runs.findLastIndex((other) => other.endedAt <= endedAt) + 1, 0, run);
      if (runs.length > RUNS_KEPT) runs.shift();
    }
    if (this.#runs.size > MOST_KEYS) this.#forgetOldest();
  }

  predict(group: Traits): Prediction | undefined {
    if (this.#runs.size === 0) return undefined;
    const keys = keysOf(group);
    const alike = this.#firstOf(Object.values(keys));
    const recent = this.#firstOf([keys.family, keys.namespace])?.slice(-2);
    if (!alike || !recent) return undefined;
    const { timeLimitMs = Infinity } = group;
    const times = alike.map(({ ms }) => Math.min(timeLimitMs, Math.max(FLOOR_MS, ms))).sort((a, b) => a - b);
    return {
      typicalMs: Math.round(Math.exp(sum(times, Math.log) / times.length)),
      cautiousMs: Math.max(...times.slice(0, Math.ceil(CAUTION * times.length))),
      recentMs: Math.max(SECOND, Math.round(sum(recent, ({ ms }) => ms) / recent.length)),
    };
  }

  #firstOf(keys: readonly string[]): readonly Run[] | undefined {
    return keys.map((key) => this.#runs.get(key)).find((runs) => runs && runs.length >= LEAST_RUNS);
  }

  #forgetOldest(): void {
    const lastEnd = (runs: readonly Run[]): number => runs.at(-1)?.endedAt ?? 0;
    const oldest = Float64Array.from(this.#runs.values(), lastEnd).sort()[FORGOTTEN_AT_ONCE] ?? 0;
    for (const [key, runs] of this.#runs)
      if (lastEnd(runs) <= oldest && this.#runs.size > MOST_KEYS - FORGOTTEN_AT_ONCE) this.#runs.delete(key);
  }
}

/** The run time by which a group's room is planned, if that is a predicted one. */
export function predictedMsOf(
  { predicts }: Pick<Settings, "predicts">,
  { prediction, timeLimitMs }: Predicted,
): number | undefined {
  if (predicts === true) return prediction?.recentMs;
  return predicts && timeLimitMs === undefined ? prediction?.cautiousMs : undefined;
}

/** A predicted run time within the group's limit, which may have changed since. With no prediction, the limit. */
export function expectedMsOf(
  { prediction, timeLimitMs }: Predicted,
  which: keyof Prediction,
): number | undefined {
  return prediction ? Math.min(prediction[which], timeLimitMs ?? Infinity) : timeLimitMs;
}

/** From the closest likeness to the loosest. A family is the groups with one name but for their numbers. */
function keysOf({ namespace, name, submitter = "", size, requests, timeLimitMs, limitChanges }: Traits) {
  const words = name.split("-").filter((word) => !/\d/.test(word));
  const family = `${namespace}/${words.join("-")}`;
  const { extendedMs = 0, cutMs = 0 } = limitChanges ?? {};
  const limit = `${submitter} ${timeLimitMs === undefined ? "" : timeLimitMs - extendedMs + cutMs}`;
  let limitAndSize = `${limit} ${size}`;
  for (const resource of Object.keys(requests).sort()) limitAndSize += ` ${resource}=${requests[resource]}`;
  return {
    twins: `${family} ${limitAndSize}`,
    sameLimit: `${family} ${limit}`,
    family,
    otherNames: `${namespace} ${limitAndSize}`,
    namespace,
  };
}

/** How long such a group took says little of how long each of its pods did. */
function ranInWaves(group: GroupRecord): boolean {
  const tasks = taskCountsOf(group);
  return tasks !== undefined && tasks.done + tasks.failed > (group.size ?? 1);
}
