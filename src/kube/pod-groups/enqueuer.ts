import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { backoff } from "../../engine/ports/clock.ts";
import { ApiError, type KubeClient } from "../client/client.ts";
import { LogThrottle } from "../client/log-throttle.ts";
import { watch } from "../client/watch.ts";
import { FIELD_MANAGER } from "../kinds/edit.ts";
import { controllerOf, type Owned, type Resource } from "../kinds/kind.ts";
import type { Kinds } from "../kinds/table.ts";
import { VOLCANO } from "../marks/pod-groups.ts";
import { describeSafely } from "../workloads/owners.ts";

/** The name that operators which make Volcano's PodGroups give a pod whose template has none. */
const VOLCANO_NAME = "volcano";
const ROUND_MS = SECOND / 4;
const LONGEST_RETRY_MS = 10 * SECOND;
/** Another scheduler's PodGroup is looked at again, since its owner's templates can be edited. */
const LONGEST_RECHECK_MS = 5 * MINUTE;

type PodGroup = Resource<unknown, { phase?: string }>;

interface Pending {
  metadata: PodGroup["metadata"];
  tries: number;
  dueAt: number;
}

/**
 * Volcano's Job controller and the Training Operator make no pods while their PodGroup is pending. Each of Berth's
 * is moved to `Inqueue` at once, and its pods then wait in line. Neither operator needs any later phase.
 */
export class Enqueuer {
  readonly #client: KubeClient;
  readonly #kinds: Kinds;
  readonly #schedulerNames: readonly string[];
  readonly #log: Logger;
  readonly #throttle = new LogThrottle();
  /** By UID. */
  readonly #pending = new Map<string, Pending>();

  constructor(client: KubeClient, kinds: Kinds, schedulerNames: readonly string[], log: Logger) {
    this.#client = client;
    this.#kinds = kinds;
    this.#schedulerNames = schedulerNames;
    this.#log = log;
  }

  /** For one tenure of the leader. */
  async run(signal: AbortSignal): Promise<void> {
    const podGroups = watch<PodGroup>(
      this.#client,
      VOLCANO.path,
      { put: (podGroup) => this.#see(podGroup), remove: (uid) => this.#pending.delete(uid) },
      { log: this.#log, optional: true, timing: { absentRetryMs: 0 } },
    );
    while (!signal.aborted) {
      for (const pending of this.#pending.values())
        if (pending.dueAt <= Date.now() && !signal.aborted) await this.#try(pending, signal);
      await sleep(ROUND_MS, undefined, { signal }).catch(() => {});
    }
    podGroups.stop();
  }

  #see({ metadata, status }: PodGroup): void {
    const known = this.#pending.get(metadata.uid);
    if (status?.phase && status.phase !== "Pending") this.#pending.delete(metadata.uid);
    else if (known) known.metadata = metadata;
    else this.#pending.set(metadata.uid, { metadata, tries: 0, dueAt: 0 });
  }

  /** It stays pending until the watch shows that it has moved on. */
  async #try(pending: Pending, signal: AbortSignal): Promise<void> {
    const { namespace, name, uid, resourceVersion } = pending.metadata;
    let longestMs = LONGEST_RETRY_MS;
    try {
      const names = await this.#schedulersOf(pending);
      if (!names.some((some) => this.#schedulerNames.includes(some))) longestMs = LONGEST_RECHECK_MS;
      // The CRD has no status subresource. The version keeps a later phase from being overwritten.
      else if (!signal.aborted)
        await this.#client.patch(`${pathOf(VOLCANO.path, namespace, name)}?fieldManager=${FIELD_MANAGER}`, {
          metadata: { uid, resourceVersion },
          status: { phase: "Inqueue" },
        });
    } catch (error) {
      const message = `cannot let an operator make a PodGroup's pods, and will keep trying: ${(error as Error).message}`;
      const outdated = error instanceof ApiError && (error.status === 404 || error.status === 409);
      if (!outdated && !signal.aborted && this.#throttle.allows(message)) this.#log.warn(message);
    }
    pending.dueAt = Date.now() + backoff(++pending.tries, ROUND_MS, longestMs);
  }

  /** Those that its pods will name. The owner is fetched, since a watch can bring it after its PodGroup. */
  async #schedulersOf({ metadata }: Pending): Promise<string[]> {
    const reference = controllerOf({ metadata }) ?? metadata.ownerReferences?.[0];
    const kind = reference && this.#kinds.of(reference);
    if (!reference || !kind) return [VOLCANO_NAME];
    let owner: Owned;
    try {
      owner = await this.#client.get<Owned>(pathOf(kind.path, metadata.namespace, reference.name));
    } catch (error) {
      if (error instanceof ApiError && error.status === 403 && this.#schedulerNames.includes(VOLCANO_NAME))
        return [VOLCANO_NAME];
      throw error;
    }
    if (owner.metadata.uid !== reference.uid) return [];
    const templates = describeSafely(this.#kinds, kind, owner).podSets.map(({ template }) => template);
    return templates.length > 0
      ? templates.flatMap((template) => (template ? template.spec?.schedulerName || VOLCANO_NAME : []))
      : [VOLCANO_NAME];
  }
}

function pathOf(collection: string, namespace: string | undefined, name: string): string {
  return collection.replace(
    /\/[^/]+$/,
    (plural) => `/namespaces/${namespace}${plural}/${encodeURIComponent(name)}`,
  );
}
