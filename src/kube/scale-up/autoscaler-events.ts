import type { CoreV1Event } from "@kubernetes/client-node";
import { SetMap } from "../../core/base/collections.ts";
import { MINUTE } from "../../core/base/duration.ts";
import type { Watcher } from "../client/watch.ts";
import type { Stored } from "../objects/wire.ts";
import { SCALE_UP_STATES, type ScaleUpState, type Word } from "./status.ts";

export const AUTOSCALERS = ["cluster-autoscaler", "karpenter"] as const;

/** Both repeat a refusal well within this, and give up on a node that has not come after 15 minutes. */
export const WORD_LASTS_MS = 20 * MINUTE;
const LONGEST_MESSAGE = 1024;

const FAILURES = [
  "FailedToScaleUpGroup",
  "ScaleUpFailed",
  "ScaleUpTimedOut",
  "FailedScaleUp",
  "InsufficientCapacityError",
  "NodeClassNotReady",
];

type KubeEvent = Stored<CoreV1Event>;

interface Heard {
  /** A pod's UID, or the name of a node group or a NodeClaim. */
  readonly about: string;
  readonly word: Word;
  /** The node groups or NodeClaims that the pod waits for. A failure names those, and not the pod. */
  readonly awaits: readonly string[];
}

/** What the autoscalers' events say of pods. Each is kept for as long as the API server keeps it. */
export class AutoscalerEvents implements Watcher<KubeEvent> {
  readonly #byUid = new Map<string, Heard>();
  readonly #about = new SetMap<string, Heard>();

  get empty(): boolean {
    return this.#byUid.size === 0;
  }

  put(event: KubeEvent): void {
    this.remove(event.metadata.uid);
    const heard = hear(event);
    if (!heard) return;
    this.#byUid.set(event.metadata.uid, heard);
    this.#about.add(heard.about, heard);
  }

  remove(uid: string): void {
    const heard = this.#byUid.get(uid);
    if (heard) this.#about.delete(heard.about, heard);
    this.#byUid.delete(uid);
  }

  /** A gang needs all of its pods, so the worst word on any of them stands for it. */
  wordOn(podUids: readonly string[], now: number): Word | undefined {
    const words = podUids.flatMap((uid) => this.#wordOnPod(uid, now) ?? []);
    return words.sort((a, b) => badness(b) - badness(a) || b.updatedAt - a.updatedAt)[0];
  }

  #wordOnPod(uid: string, now: number): Word | undefined {
    const recent = (about: string): Heard[] =>
      [...this.#about.get(about)].filter(({ word }) => word.updatedAt > now - WORD_LASTS_MS);
    const own = recent(uid).sort(
      ({ word: a }, { word: b }) => b.updatedAt - a.updatedAt || badness(b) - badness(a),
    );
    // Karpenter names the node as soon as it has registered, which can be minutes before it is of use.
    const latest = own.find(({ word }) => word.state !== "wanted") ?? own[0];
    if (!latest) return undefined;
    // A failure says more than the backoff that follows it.
    const asked = latest.word.state === "failed" ? own.find(({ awaits }) => awaits.length > 0) : latest;
    const failure = asked?.awaits.flatMap(recent).find(({ word }) => word.updatedAt >= asked.word.updatedAt);
    return (failure ?? latest).word;
  }
}

function badness({ state }: Word): number {
  return SCALE_UP_STATES.indexOf(state);
}

function hear(event: KubeEvent): Heard | undefined {
  const { involvedObject: subject, reason = "", message = "", eventTime, metadata } = event;
  const source = AUTOSCALERS.find((name) => name === (event.source?.component || event.reportingComponent));
  const state = stateOf(reason, message);
  const about = subject.kind === "Pod" ? subject.uid : failedSupply(event);
  if (!source || !state || !about) return undefined;
  const first = event.firstTimestamp ?? eventTime ?? metadata.creationTimestamp!;
  const last = event.series?.lastObservedTime ?? event.lastTimestamp ?? first;
  const times = { since: Date.parse(first), updatedAt: Date.parse(last) };
  return {
    about,
    word: { state, source, reason, message: message.slice(0, LONGEST_MESSAGE), ...times },
    awaits: state === "in-progress" ? suppliesIn(message) : [],
  };
}

function stateOf(reason: string, message: string): ScaleUpState | undefined {
  switch (reason) {
    case "TriggeredScaleUp":
      return "in-progress";
    case "NotTriggerScaleUp":
      return message.includes("in backoff after failed scale-up") ? "failed" : "refused";
    case "Nominated":
      return /\bnode\//.test(message) ? "wanted" : "in-progress";
    case "FailedScheduling":
      return "refused";
    default:
      return FAILURES.includes(reason) ? "failed" : undefined;
  }
}

/** From `pod triggered scale-up: [{gpu 1->3 (max: 8)}]`, or `Pod should schedule on: nodeclaim/gpu-x7k2p`. */
function suppliesIn(message: string): string[] {
  const named = message.matchAll(/\{([^\s{]+) \d+->\d+|nodeclaim\/([^\s,]+)/g);
  return Array.from(named, ([, group, claim]) => group ?? claim!);
}

/** Cluster Autoscaler puts its failures on its status ConfigMap, with the node group only in the text. */
function failedSupply({ involvedObject, reason = "", message = "" }: KubeEvent): string | undefined {
  if (!FAILURES.includes(reason)) return undefined;
  return involvedObject.kind === "NodeClaim" ? involvedObject.name : /\bgroup (\S+?):? /.exec(message)?.[1];
}
