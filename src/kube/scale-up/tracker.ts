import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { SECOND } from "../../core/base/duration.ts";
import type { Steps } from "../../core/base/steps.ts";
import type { Pod } from "../../core/model/specs.ts";
import type { GroupView, Queue, WaitingPod } from "../../engine/ports/view.ts";
import { paced } from "../../runtime/time-slices.ts";
import type { KubeClient } from "../client/client.ts";
import { postEvent } from "../client/events.ts";
import { watch } from "../client/watch.ts";
import { attempt } from "../client/writes.ts";
import type { NamedObject, WorkloadDirectory } from "../status/named-object.ts";
import { AUTOSCALERS, AutoscalerEvents } from "./autoscaler-events.ts";
import { type Need, Provisioner, type ProvisioningTerms } from "./provisioner.ts";
import type { ScaleUpReport, ScaleUpState, ScaleUps } from "./status.ts";

const ROUND_MS = SECOND;
/** A round walks the whole line, so after a long one it rests this many times as long. */
const REST = 50;
/** The walk shares its time with other work, which can make it seem far longer than it was. */
const LONGEST_REST_MS = 30 * SECOND;
const MOST_EVENTS_PER_ROUND = 50;

const EVENTS: Partial<Record<ScaleUpState, { type: string; reason: string }>> = {
  "in-progress": { type: "Normal", reason: "ScaleUpInProgress" },
  refused: { type: "Warning", reason: "ScaleUpRefused" },
  failed: { type: "Warning", reason: "ScaleUpFailed" },
};

interface Line extends Pick<Queue, "ready" | "list"> {
  group(id: number): GroupView | undefined;
  waiting(groupId: number): WaitingPod[];
  unmade(groupId: number): Pod[];
}

type Listener = (groups: readonly GroupView[]) => void;

/** Follows what the autoscalers do for the groups that want nodes. Scheduling never waits for it. */
export class ScaleUpTracker implements ScaleUps {
  readonly #client: KubeClient;
  readonly #line: Line;
  readonly #workloads: WorkloadDirectory;
  readonly #log: Logger;
  readonly #provisioner: Provisioner | undefined;
  readonly #listeners = new Set<Listener>();
  #events = new AutoscalerEvents();
  #reports = new Map<number, ScaleUpReport>();

  constructor(
    client: KubeClient,
    line: Line,
    workloads: WorkloadDirectory,
    terms: ProvisioningTerms | undefined,
    log: Logger,
  ) {
    this.#client = client;
    this.#line = line;
    this.#workloads = workloads;
    this.#log = log;
    this.#provisioner = terms && new Provisioner(client, terms, log);
  }

  reportOn(groupId: number): ScaleUpReport | undefined {
    return this.#reports.get(groupId);
  }

  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async run(signal: AbortSignal): Promise<void> {
    this.#events = new AutoscalerEvents();
    const watches = this.#provisioner
      ? [this.#provisioner.follow()]
      : AUTOSCALERS.map((source) =>
          watch(this.#client, `/api/v1/events?fieldSelector=source%3D${source}`, this.#events, {
            log: this.#log,
          }),
        );
    while (!signal.aborted) {
      const began = performance.now();
      const idle = !this.#provisioner && this.#events.empty && this.#reports.size === 0;
      // A line that is being read anew looks empty, which must not cost anyone their request.
      const needs = idle || !this.#line.ready ? undefined : await paced(this.#needs());
      const restMs = Math.min(REST * (performance.now() - began), LONGEST_REST_MS);
      if (needs && this.#line.ready) await this.#round(needs, Date.now());
      await sleep(Math.max(ROUND_MS, restMs), undefined, { signal }).catch(() => {});
    }
    for (const each of watches) each.stop();
  }

  *#needs(): Steps<Need[]> {
    const needs: Need[] = [];
    for (const group of (yield* this.#line.list()).groups) {
      const need = group.wait?.moreNodesHelp && this.#needOf(group);
      if (need) needs.push(need);
      yield;
    }
    return needs;
  }

  #needOf(group: GroupView): Need | undefined {
    // Only a request can tell an autoscaler of pods that do not exist.
    const unmade = this.#provisioner ? this.#line.unmade(group.id) : [];
    const waiting = this.#line.waiting(group.id).flatMap(({ pod, wait }) => (wait.moreNodesHelp ? pod : []));
    waiting.sort((a, b) => a.createdAt - b.createdAt || (a.name < b.name ? -1 : 1));
    const pods = [...neededOf(group, waiting, unmade), ...unmade];
    const owner = this.#ownerOf(group, waiting[0]);
    return owner && pods.length > 0 ? { group, pods, owner } : undefined;
  }

  #ownerOf({ workloads }: GroupView, pod: Pod | undefined): NamedObject | undefined {
    if (pod) return { apiVersion: "v1", kind: "Pod", namespace: pod.namespace, name: pod.name, uid: pod.uid };
    const workload = Object.values(workloads).find(({ outcome }) => !outcome);
    return workload && this.#workloads.workloadWith(workload.uid);
  }

  async #round(needs: readonly Need[], now: number): Promise<void> {
    const requested = await this.#provisioner?.reconcile(needs, now);
    const before = this.#reports;
    this.#reports = new Map();
    const changed = new Set<number>();
    const newInState: [Need, ScaleUpReport][] = [];
    for (const need of needs) {
      const { id } = need.group;
      const uids = need.pods.map(({ uid }) => uid);
      const [was, latest] = [before.get(id), requested?.get(id) ?? this.#events.reportOn(uids, now)];
      const report = was && latest?.state === was.state ? { ...latest, since: was.since } : latest;
      if (report) this.#reports.set(id, report);
      if (!isDeepStrictEqual(was, report)) changed.add(id);
      if (report && report.state !== was?.state) newInState.push([need, report]);
    }
    // Read again, since groups may have started while requests were written.
    const groups = [...changed].flatMap((id) => this.#line.group(id) ?? []);
    if (groups.length > 0) for (const listener of this.#listeners) listener(groups);
    for (const [need, report] of newInState.slice(0, MOST_EVENTS_PER_ROUND))
      await this.#announce(need, report);
  }

  async #announce({ group, owner }: Need, { state, source, reason, message }: ScaleUpReport): Promise<void> {
    const kind = EVENTS[state];
    if (!kind) return;
    const text = `Scale-up for group ${group.name}: ${state} (${source}, ${reason}). ${message ?? ""}`.trim();
    await attempt(postEvent(this.#client, owner, { ...kind, message: text }));
  }
}

/** Pods beyond a group's size join later, and must not make it harder to start. */
function neededOf(
  { state, size = Infinity }: GroupView,
  waiting: readonly Pod[],
  unmade: readonly Pod[],
): readonly Pod[] {
  if (state !== "queued") return waiting;
  // The size counts every placeholder but the nameless ones for `minResources`. Some stand for pods that exist.
  const names = unmade.flatMap(({ name }) => name || []);
  const covered = new Set(names);
  return waiting.filter(({ name }) => !covered.has(name)).slice(0, Math.max(0, size - names.length));
}
