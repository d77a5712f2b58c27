import type { CoreV1Event } from "@kubernetes/client-node";
import { SetMap } from "../../core/base/collections.ts";
import { MINUTE } from "../../core/base/duration.ts";
import type { Watcher } from "../client/watch.ts";
import type { Stored } from "../objects/wire.ts";
import { SCALE_UP_STATES, type ScaleUpReport, type ScaleUpState } from "./status.ts";

export const AUTOSCALERS = ["cluster-autoscaler", "karpenter"] as const;

/** Both repeat a refusal well within this, and give up on a node that has not come after 15 minutes. */
export const REPORT_LASTS_MS = 20 * MINUTE;
const LONGEST_MESSAGE = 1024;

const FAILURES = [
  "FailedToScaleUpGroup",
  "ScaleUpFailed",
  "ScaleUpTimedOut",
  "FailedScaleUp",
  "InsufficientCapacityError",
  "NodeClassNotReady",
];

type KubeEvent = Stored<CoreV1Event> & { readonly metadata: { creationTimestamp: string } };

interface ParsedEvent {
  /** A pod's UID, or the name of a node group or a NodeClaim. */
  readonly about: string;
  readonly report: ScaleUpReport;
  /** The node groups or NodeClaims that the pod waits for. A failure names those, and not the pod. */
  readonly awaits: readonly string[];
}

/** What the autoscalers' events say of pods. Each is kept for as long as the API server keeps it. */
export class AutoscalerEvents implements Watcher<KubeEvent> {
  readonly #byUid = new Map<string, ParsedEvent>();
  readonly #about = new SetMap<string, ParsedEvent>();

  get empty(): boolean {
    return this.#byUid.size === 0;
  }

  put(event: KubeEvent): void {
    this.remove(event.metadata.uid);
    const parsed = parseEvent(event);
    if (!parsed) return;
    this.#byUid.set(event.metadata.uid, parsed);
    this.#about.add(parsed.about, parsed);
  }

  remove(uid: string): void {
    const parsed = this.#byUid.get(uid);
    if (parsed) this.#about.delete(parsed.about, parsed);
    this.#byUid.delete(uid);
  }

  /** A gang needs all of its pods, so the worst report on any of them stands for it. */
  reportOn(podUids: readonly string[], now: number): ScaleUpReport | undefined {
    const reports = podUids.flatMap((uid) => this.#reportOnPod(uid, now) ?? []);
    return reports.sort((a, b) => badness(b) - badness(a) || b.updatedAt - a.updatedAt)[0];
  }

  #reportOnPod(uid: string, now: number): ScaleUpReport | undefined {
    const recent = (about: string): ParsedEvent[] =>
      [...this.#about.get(about)].filter(({ report }) => report.updatedAt > now - REPORT_LASTS_MS);
    const own = recent(uid).sort(
      ({ report: a }, { report: b }) => b.updatedAt - a.updatedAt || badness(b) - badness(a),
    );
    // Karpenter names the node as soon as it has registered, which can be minutes before it is of use.
    const latest = own.find(({ report }) => report.state !== "wanted") ?? own[0];
    if (!latest) return undefined;
    // A failure says more than the backoff that follows it.
    const asked = latest.report.state === "failed" ? own.find(({ awaits }) => awaits.length > 0) : latest;
    const failure = asked?.awaits
      .flatMap(recent)
      .find(({ report }) => report.updatedAt >= asked.report.updatedAt);
    return (failure ?? latest).report;
  }
}

function badness({ state }: ScaleUpReport): number {
  return SCALE_UP_STATES.indexOf(state);
}

function parseEvent(event: KubeEvent): ParsedEvent | undefined {
  const { involvedObject: subject, reason = "", message = "", eventTime, metadata } = event;
  const source = AUTOSCALERS.find((name) => name === (event.source?.component || event.reportingComponent));
  const state = stateOf(reason, message);
  const about = subject.kind === "Pod" ? subject.uid : failedSupply(event);
  if (!source || !state || !about) return undefined;
  const first = event.firstTimestamp ?? eventTime ?? metadata.creationTimestamp;
  const last = event.series?.lastObservedTime ?? event.lastTimestamp ?? first;
  const times = { since: Date.parse(first), updatedAt: Date.parse(last) };
  return {
    about,
    report: { state, source, reason, message: message.slice(0, LONGEST_MESSAGE), ...times },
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
  return [...named].flatMap(([, group, claim]) => group ?? claim ?? []);
}

/** Cluster Autoscaler puts its failures on its status ConfigMap, with the node group only in the text. */
function failedSupply({ involvedObject, reason = "", message = "" }: KubeEvent): string | undefined {
  if (!FAILURES.includes(reason)) return undefined;
  return involvedObject.kind === "NodeClaim" ? involvedObject.name : /\bgroup (\S+?):? /.exec(message)?.[1];
}
