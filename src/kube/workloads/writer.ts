import { setImmediate } from "node:timers/promises";
import { ensure } from "../../core/base/collections.ts";
import type { ClusterPod, EndCause, WriteResult } from "../../engine/ports/cluster.ts";
import { hasStatus } from "../client/api-error.ts";
import type { KubeClient } from "../client/client.ts";
import { postEvent } from "../client/events.ts";
import { attempt, isGone, podPath } from "../client/writes.ts";
import { type Edit, type Edits, FIELD_MANAGER, type SparedPod } from "../kinds/edit.ts";
import { remind, resume, suspend } from "../kinds/suspension.ts";
import { endOf } from "../kinds/table.ts";
import type { Metadata } from "../objects/wire.ts";
import type { Address } from "./entry.ts";

/** A controller writes its object's status all the time, so an edit often meets a newer version. */
const MOST_CONFLICTS = 5;
const DONE: WriteResult = { result: "done" };

export interface ControlledPod extends ClusterPod {
  /** The UID of the object that made it. */
  readonly controller?: string;
  /** It is being deleted, and its controller has let go of it. */
  readonly untracked?: boolean;
  /** The exit codes by which it asks to go on. */
  readonly requeueCodes?: readonly number[];
}

type Spared = ControlledPod & Pick<SparedPod, "notified">;

interface Batch {
  readonly pods: Spared[];
  readonly done: Promise<WriteResult>;
}

/** Makes the changes that a workload's kind prescribes, each on the version of the object that it was worked out from. */
export class WorkloadWriter {
  readonly #client: KubeClient;
  readonly #addressOf: (uid: string) => Address | undefined;
  readonly #warn: (message: string) => void;
  readonly #mayBeUnseen: (pod: ClusterPod) => boolean;
  /** The pods for which a controller is about to be edited, by the edit and the controller's UID. */
  readonly #batches = new Map<string, Batch>();

  constructor(
    client: KubeClient,
    addressOf: (uid: string) => Address | undefined,
    warn: (message: string) => void,
    mayBeUnseen: (pod: ClusterPod) => boolean,
  ) {
    this.#mayBeUnseen = mayBeUnseen;
    this.#client = client;
    this.#addressOf = addressOf;
    this.#warn = warn;
  }

  async suspend(uid: string): Promise<WriteResult> {
    const address = this.#addressOf(uid);
    const how = address?.kind.suspension;
    if (!how) return { result: "refused", cause: "its kind cannot be suspended" };
    return this.#change("suspend", address, (object) => suspend(how, object, Date.now()));
  }

  async resume(uid: string): Promise<WriteResult> {
    const address = this.#addressOf(uid);
    const how = address?.kind.suspension;
    return how ? this.#change("resume", address, (object) => resume(how, object, Date.now())) : DONE;
  }

  async remind(uid: string): Promise<WriteResult> {
    const address = this.#addressOf(uid);
    const how = address?.kind.suspension;
    return how ? this.#change("remind", address, (object) => remind(how, object, Date.now())) : DONE;
  }

  async end(uid: string, cause: EndCause): Promise<WriteResult> {
    const address = this.#addressOf(uid);
    if (!address) return DONE;
    if (cause.reason === "Cancelled") return this.#delete(address);
    const end = (some: Address): Promise<WriteResult> =>
      this.#change("end", some, (object) => endOf(some.kind, object, cause, Date.now()));
    let outcome = await end(address);
    for (const job of address.jobs ?? []) if (outcome.result === "done") outcome = await end(job);
    const { apiVersion, name: kind } = address.kind;
    if (outcome.result === "done")
      void attempt(postEvent(this.#client, { ...address, apiVersion, kind }, { type: "Warning", ...cause }));
    return outcome;
  }

  /** Pods of one controller that come together are spared together, since their number decides how. */
  async spare(pod: Spared): Promise<WriteResult> {
    const address = this.#controllerOf(pod);
    if (!address?.kind.retries || pod.untracked) return DONE;
    return this.#together(`spare ${address.uid}`, pod, (pods) => this.#spareAll(address, pods));
  }

  /** Has the pod's controller judge it by how it exits, though it is deleted first. */
  async awaitExit(pod: ControlledPod): Promise<WriteResult> {
    const address = this.#controllerOf(pod);
    const retries = address?.kind.retries;
    if (!retries) return DONE;
    return this.#together(`await ${address.uid}`, pod, (pods) =>
      this.#change("prepare for a notice", address, (object) => retries.awaitExits(object, pods)),
    );
  }

  async recount(pod: ControlledPod): Promise<WriteResult> {
    const address = this.#controllerOf(pod);
    const retries = address?.kind.retries;
    if (!retries) return DONE;
    return this.#together(`recount ${address.uid}`, pod, (pods) => {
      const uids = pods.map(({ uid }) => uid);
      return this.#change("lower the retries of", address, (object) => retries.recount(object, uids));
    });
  }

  #together(
    key: string,
    pod: Spared,
    act: (pods: readonly Spared[]) => Promise<WriteResult>,
  ): Promise<WriteResult> {
    const batch = ensure(this.#batches, key, () => {
      const pods: Spared[] = [];
      const done = setImmediate().then(() => {
        this.#batches.delete(key);
        return act(pods);
      });
      return { pods, done };
    });
    if (!batch.pods.some(({ uid }) => uid === pod.uid)) batch.pods.push(pod);
    return batch.done;
  }

  /** Has the pod's controller forget it, so that it is not counted however it ends. */
  async untrack(pod: ControlledPod): Promise<WriteResult> {
    const finalizer = this.#controllerOf(pod)?.kind.retries?.finalizer;
    if (!finalizer) return DONE;
    // A controller that never sees a pod which it has made goes on expecting it, and makes no other.
    if (this.#mayBeUnseen(pod))
      return { result: "unknown", cause: "its controller may not have seen it yet" };
    // Through the status, so that Berth needs no right to change pods.
    const patch = { metadata: { uid: pod.uid, "$deleteFromPrimitiveList/finalizers": [finalizer] } };
    return attempt(this.#client.patch(`${podPath(pod)}/status`, patch, "strategic"), isGone);
  }

  #controllerOf({ controller }: ControlledPod): Address | undefined {
    return controller === undefined ? undefined : this.#addressOf(controller);
  }

  /** Unless it is told otherwise, the API server leaves a deleted Job's pods running. */
  #delete(address: Address): Promise<WriteResult> {
    const options = { preconditions: { uid: address.uid }, propagationPolicy: "Background" };
    return this.#logged("delete", address, this.#client.delete(pathOf(address), options));
  }

  async #spareAll(address: Address, pods: readonly Spared[]): Promise<WriteResult> {
    const all = pods.map(({ uid, phase, notified }) => ({ uid, failed: phase === "failed", notified }));
    let untracked: readonly SparedPod[] = [];
    const edited = await this.#change("raise the retries of", address, (object) => {
      const sparing = address.kind.retries?.spare(object, all);
      untracked = sparing?.untracked ?? [];
      return sparing?.edits ?? [];
    });
    if (edited.result === "unknown") return edited;
    const uids = new Set((edited.result === "refused" ? all : untracked).map(({ uid }) => uid));
    const outcomes = await Promise.all(
      pods.filter(({ uid }) => uids.has(uid)).map((pod) => this.untrack(pod)),
    );
    return outcomes.find(({ result }) => result !== "done") ?? DONE;
  }

  async #change(verb: string, address: Address, editsOf: (object: never) => Edits): Promise<WriteResult> {
    const path = pathOf(address);
    let refusal: string | undefined;
    const write = async (conflicts: number): Promise<void> => {
      const object = await this.#client.get<{ metadata: Metadata }>(path);
      const edits = object.metadata.uid === address.uid ? editsOf(object as never) : [];
      if ("refusal" in edits) refusal = edits.refusal;
      else
        await this.#apply(path, object.metadata.resourceVersion, edits).catch((error) =>
          hasStatus(error, 409) && conflicts < MOST_CONFLICTS ? write(conflicts + 1) : Promise.reject(error),
        );
    };
    const outcome = await this.#logged(verb, address, write(0));
    return refusal === undefined ? outcome : { result: "refused", cause: refusal };
  }

  async #logged(
    verb: string,
    { kind, namespace, name }: Address,
    write: Promise<void>,
  ): Promise<WriteResult> {
    const outcome = await attempt(write, isGone);
    if (outcome.result !== "done")
      this.#warn(`cannot ${verb} ${kind.id} ${namespace}/${name}: ${outcome.cause}`);
    return outcome;
  }

  async #apply(path: string, resourceVersion: string, [edit, ...rest]: readonly Edit[]): Promise<void> {
    if (!edit) return;
    const { subresource, patch, otherwise } = edit;
    // An older CRD would drop a field that it lacks, and report success.
    const url = `${path}${subresource ? `/${subresource}` : ""}?fieldManager=${FIELD_MANAGER}&fieldValidation=Strict`;
    await this.#client
      .patch<{ metadata: Metadata }>(url, { ...patch, metadata: { ...patch.metadata, resourceVersion } })
      .then(
        ({ metadata }) => this.#apply(path, metadata.resourceVersion, rest),
        (error) =>
          otherwise && hasStatus(error, 403)
            ? this.#apply(path, resourceVersion, otherwise)
            : Promise.reject(error),
      );
  }
}

function pathOf({ kind, namespace, name }: Address): string {
  return kind.path.replace(/[^/]+$/, (plural) => `namespaces/${namespace}/${plural}/${name}`);
}
