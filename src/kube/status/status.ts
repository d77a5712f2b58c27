import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { ensure } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import type { Wait } from "../../core/model/reasons.ts";
import type { Pod } from "../../core/model/specs.ts";
import type { WriteResult } from "../../engine/ports/cluster.ts";
import type { Queue, Update, WaitingPod } from "../../engine/ports/view.ts";
import { TimeSlice } from "../../runtime/time-slices.ts";
import type { KubeClient } from "../client/client.ts";
import { postEvent } from "../client/events.ts";
import { LogThrottle } from "../client/log-throttle.ts";
import { attempt, podPath } from "../client/writes.ts";
import type { TranslatedPod } from "../pods/pod.ts";
import { type ScheduledCondition, statusPatch } from "./condition.ts";
import type { NamedObject, WorkloadDirectory } from "./named-object.ts";
import { Sentences } from "./sentences.ts";
import { WorkloadWaits } from "./workload-waits.ts";

export interface Waits extends Pick<Queue, "subscribe"> {
  readonly acting: boolean;
  readonly backlogged: boolean;
  waiting(groupId: number): WaitingPod[];
}

interface Audience extends WorkloadDirectory {
  /** What each unbound pod has been told, by UID. */
  readonly told: ReadonlyMap<string, ScheduledCondition>;
}

/** Most gangs are complete and bound within this, and then need no status at all. */
const SETTLE_MS = SECOND / 2;
const WRITERS = 8;
/** While bindings are under way, each writer pauses this long before a write. */
const YIELD_MS = 250;
/** Where the reason stays, news is written to this many pods a second. */
const REFRESHES_PER_SECOND = 20;
/** An array's tasks come up for their turn one after another, and would otherwise each cost a write. */
const TASKS_TOLD_PER_ROUND = 10;
const GROUPS_CHECKED_PER_ROUND = 200;
const MOST_QUEUED_EVENTS = 1000;
const MOST_WARNINGS_REMEMBERED = 10_000;

const EVENT_TYPES: Readonly<Record<string, string>> = {
  Started: "Normal",
  HoldClaimed: "Normal",
  HoldNotClaimed: "Warning",
  Repairing: "Warning",
  PodStranded: "Warning",
  Requeued: "Warning",
  Preempted: "Warning",
  Shrunk: "Warning",
  TimeLimit: "Warning",
  Interrupted: "Warning",
  SpareTaken: "Normal",
  LeftRunning: "Normal",
  RoomUnfit: "Warning",
  TasksCancelled: "Normal",
  TasksKept: "Normal",
  TasksLeft: "Warning",
};

type Write = () => Promise<unknown>;

/** Tells waiting pods, or else their workloads, why they wait: only on change, behind bindings, and with one event per group. */
export class StatusWriter {
  readonly #client: KubeClient;
  readonly #waits: Waits;
  readonly #audience: Audience;
  readonly #log: Logger;
  readonly #sentences: Sentences;
  readonly #throttle = new LogThrottle();
  /** Ids of groups with news. */
  #changed = new Set<number>();
  /** Ids of all groups that wait, the least lately checked first. */
  readonly #waiting = new Set<number>();
  readonly #workloadWaits = new WorkloadWaits();
  readonly #warned = new Set<string>();
  #events: Write[] = [];
  #refreshCredit = 0;
  #taskCredit = 0;

  /** @param provisions Berth asks for nodes by ProvisioningRequest */
  constructor(client: KubeClient, waits: Waits, audience: Audience, log: Logger, provisions = false) {
    this.#sentences = new Sentences(provisions);
    this.#client = client;
    this.#waits = waits;
    this.#audience = audience;
    this.#log = log;
  }

  async run(signal: AbortSignal): Promise<void> {
    const unsubscribe = this.#waits.subscribe((update) => this.#hear(update));
    while (!signal.aborted) {
      const changed = this.#changed;
      this.#changed = new Set();
      await sleep(SETTLE_MS);
      const writes = this.#round(changed);
      const slice = new TimeSlice();
      const writer = async (): Promise<void> => {
        for (const write of writes) {
          if (signal.aborted) return;
          if (slice.over) await slice.next();
          if (!write) continue;
          await write();
          if (this.#waits.acting) await sleep(YIELD_MS);
        }
      };
      await Promise.all(Array.from({ length: WRITERS }, writer));
    }
    unsubscribe();
  }

  /** Posts a pod's warning, unless it or another pod of its workload has had the same. */
  warn(pod: TranslatedPod): void {
    const { uid, marks, warning } = pod;
    const key = `${marks?.workload?.uid ?? uid} ${warning}`;
    if (!warning || this.#warned.has(key) || this.#events.length >= MOST_QUEUED_EVENTS) return;
    if (this.#warned.size >= MOST_WARNINGS_REMEMBERED) this.#warned.clear();
    this.#warned.add(key);
    this.#events.push(() => this.#postEvent(pod, "Warning", "UnknownMark", warning));
  }

  #hear({ groups, history }: Update): void {
    for (const group of groups) {
      const { id, wait } = group;
      this.#workloadWaits.see(group);
      this.#changed[wait ? "add" : "delete"](id);
      this.#waiting[wait ? "add" : "delete"](id);
      // One in line has no reason while it is planned anew.
      if (!wait && group.state !== "queued") this.#sentences.forget(id);
    }
    for (const { pod, event, message } of history) {
      const type = EVENT_TYPES[event];
      if (!pod || !type || this.#events.length >= MOST_QUEUED_EVENTS) continue;
      this.#events.push(() => this.#postEvent(pod, type, event, message));
    }
  }

  /** Yields nothing after each group, where other work could run. */
  *#round(changed: ReadonlySet<number>): Generator<Write | undefined> {
    const allowance = (REFRESHES_PER_SECOND * SETTLE_MS) / SECOND;
    this.#refreshCredit = Math.min(this.#refreshCredit + allowance, 10 * allowance);
    this.#taskCredit = TASKS_TOLD_PER_ROUND;
    for (const id of changed) yield* this.#writesFor(id);
    // Events are only a record, so they leave the API server to a backlog of bindings for as long as they can wait.
    if (!this.#waits.backlogged || this.#events.length >= MOST_QUEUED_EVENTS / 2)
      yield* this.#events.splice(0);

    let checks = Math.min(GROUPS_CHECKED_PER_ROUND, this.#waiting.size);
    for (const id of this.#waiting) {
      if (checks-- === 0 || this.#refreshCredit <= 0) break;
      this.#waiting.delete(id);
      this.#waiting.add(id);
      if (changed.has(id) || this.#changed.has(id)) continue;
      yield* this.#writesFor(id);
    }
  }

  *#writesFor(groupId: number): Generator<Write | undefined> {
    if (this.#workloadWaits.has(groupId)) yield* this.#workloadWrites(groupId);
    yield* this.#podWrites(groupId);
    yield;
  }

  /** Each counts as a refresh. One that has to wait for its turn, or fails, is found again by the checks. */
  *#workloadWrites(groupId: number): Generator<Write> {
    const news = this.#refreshCredit > 0 && this.#workloadWaits.newsOf(groupId, Date.now());
    if (!news) return;
    const workloads = news.workloads.flatMap((uid) => this.#audience.workloadWith(uid) ?? []);
    this.#refreshCredit -= workloads.length;
    yield async () => {
      const results = [];
      for (const workload of workloads)
        results.push(await this.#postEvent(workload, "Warning", "FailedScheduling", news.message));
      if (!results.includes("unknown")) news.told();
    };
  }

  *#podWrites(groupId: number): Generator<Write> {
    // Behind someone else's gate, the API server's own condition says all there is to say.
    const pods = this.#waits.waiting(groupId).filter(({ pod }) => pod.gate?.reason !== "SchedulingGated");
    if (pods.length === 0 && !this.#workloadWaits.has(groupId)) this.#waiting.delete(groupId);
    const mayRefresh = this.#refreshCredit > 0;
    const sentences = new Map<Wait, ScheduledCondition>();
    for (const waiting of pods) {
      const was = this.#audience.told.get(waiting.pod.uid);
      const sentence = ensure(sentences, waiting.wait, () =>
        this.#sentences.for(groupId, waiting, was && withoutWarning(was, waiting.pod), Date.now()),
      );
      const condition = withWarning(sentence, waiting.pod);
      if (was?.reason === condition.reason && (!mayRefresh || was.message === condition.message)) continue;
      const isTask = waiting.pod.marks?.independent;
      if (isTask && waiting !== pods[0] && this.#taskCredit-- <= 0) return;
      if (was?.reason === condition.reason) this.#refreshCredit--;
      // A group that has started meanwhile is not written to: that would make its bindings stale.
      if (!this.#waiting.has(groupId)) return;
      const patch = statusPatch(waiting, condition, was === undefined);
      yield async () => {
        const result = await this.#send(
          this.#client.patch(`${podPath(waiting.pod)}/status`, patch, "strategic"),
        );
        // One that is refused waits for the next refresh.
        if (result === "unknown") this.#changed.add(groupId);
        if (result === "done" && waiting === pods[0] && was?.reason !== condition.reason && !isTask) {
          await this.#postEvent(waiting.pod, "Warning", "FailedScheduling", condition.message);
        }
      };
    }
  }

  #postEvent(
    about: Pick<Pod, "namespace" | "name" | "uid"> | NamedObject,
    type: string,
    reason: string,
    message: string,
  ): Promise<WriteResult["result"]> {
    return this.#send(postEvent(this.#client, about, { type, reason, message }));
  }

  async #send(write: Promise<unknown>): Promise<WriteResult["result"]> {
    const outcome = await attempt(write);
    if (outcome.result === "refused" && this.#throttle.allows(outcome.cause)) {
      this.#log.warn(`cannot tell a pod or a workload why it waits: ${outcome.cause}`);
    }
    return outcome.result;
  }
}

function withWarning(condition: ScheduledCondition, { warning }: TranslatedPod): ScheduledCondition {
  return warning ? { ...condition, message: `${condition.message} ${warning}` } : condition;
}

function withoutWarning(condition: ScheduledCondition, { warning }: TranslatedPod): ScheduledCondition {
  return warning ? { ...condition, message: condition.message.replace(` ${warning}`, "") } : condition;
}
