import { createHash } from "node:crypto";
import type { Logger } from "pino";
import { ensure } from "../../core/base/collections.ts";
import { MINUTE, SECOND } from "../../core/base/duration.ts";
import { isPlaceholder, type Pod } from "../../core/model/specs.ts";
import type { GroupView } from "../../engine/ports/view.ts";
import { ApiError, type KubeClient } from "../client/client.ts";
import { LogThrottle } from "../client/log-throttle.ts";
import { type Watch, watch } from "../client/watch.ts";
import { podPath } from "../client/writes.ts";
import type { KubePod } from "../objects/wire.ts";
import type { NamedObject } from "../status/named-object.ts";
import { type ProvisioningRequest, reportOf, templateOf } from "./request-objects.ts";
import { templateOfPlaceholder } from "./role-template.ts";
import type { ScaleUpReport } from "./status.ts";

const API = "autoscaling.x-k8s.io/v1";
/** Tells this Berth's requests from those of another, and of other programs. */
const LABEL = "berth.dev/scheduler";
/** For how long a request that is over is left to be read, before it is made again. */
const ASK_AGAIN_MS = 5 * MINUTE;
const RETRY_MS = 10 * SECOND;
const MOST_POD_SETS = 32;

export interface ProvisioningTerms {
  readonly schedulerName: string;
  readonly className: string;
  readonly parameters: Readonly<Record<string, string>>;
  /** How many can be open. One that has been refused or has failed does not keep others from asking. */
  readonly mostAtOnce: number;
}

/** A gang's pods of one role. */
interface PodSet {
  /** The pod that the set's template is copied from. */
  readonly sample: Pod;
  count: number;
}

/** A group that more nodes would help. */
export interface Need {
  readonly group: GroupView;
  /** Those of its pods that want nodes, and placeholders for those that it has yet to make. */
  readonly pods: readonly Pod[];
  /** Its first pod, or else a workload. This owns its request, and gets its events. */
  readonly owner: NamedObject;
}

/** Keeps one ProvisioningRequest for each gang that wants nodes, and none for any other. */
export class Provisioner {
  readonly #client: KubeClient;
  readonly #terms: ProvisioningTerms;
  readonly #log: Logger;
  readonly #throttle = new LogThrottle();
  /** By UID. */
  readonly #requests = new Map<string, ProvisioningRequest>();
  /** By name: why a request could not be made. */
  #faults = new Map<string, ScaleUpReport>();
  /** The names of the requests that were not wanted last time. */
  #unwantedBefore = new Set<string>();

  constructor(client: KubeClient, terms: ProvisioningTerms, log: Logger) {
    this.#client = client;
    this.#terms = terms;
    this.#log = log;
  }

  follow(): Watch {
    // A new watch does not say what went while another replica led.
    this.#requests.clear();
    const labelSelector = `${LABEL}=${this.#terms.schedulerName}`;
    return watch<ProvisioningRequest>(
      this.#client,
      `/apis/${API}/provisioningrequests?${new URLSearchParams({ labelSelector })}`,
      { put: (it) => this.#requests.set(it.metadata.uid, it), remove: (uid) => this.#requests.delete(uid) },
      { log: this.#log, optional: true, timing: { absentRetryMs: 0 } },
    );
  }

  /** Makes and removes requests. Returns the report on each group, by id. @param needs in the order of the line */
  async reconcile(needs: readonly Need[], now: number): Promise<Map<number, ScaleUpReport>> {
    const unwanted = new Map(Array.from(this.#requests.values(), (it) => [it.metadata.name, it]));
    const [reports, faults] = [new Map<number, ScaleUpReport>(), new Map<string, ScaleUpReport>()];
    let open = 0;
    for (const { group, pods, owner } of needs) {
      const roles = podSetsOf(pods);
      const name = nameOf(group, roles);
      const request = unwanted.get(name);
      if (request) {
        const { final, ...report } = reportOf(request);
        reports.set(group.id, report);
        if (!final || now < report.since + ASK_AGAIN_MS) unwanted.delete(name);
        if (report.state !== "refused" && report.state !== "failed") open++;
      } else if (open < this.#terms.mostAtOnce) {
        const fault = await this.#ask(name, owner, roles, now);
        open++;
        if (!fault) continue;
        faults.set(name, fault);
        reports.set(group.id, fault);
      }
    }
    this.#faults = faults;
    // A group has no verdict while it is planned anew, so once is not enough.
    for (const [name, request] of unwanted)
      if (this.#unwantedBefore.has(name)) await this.#remove(request).catch((error) => this.#warn(error));
    this.#unwantedBefore = new Set(unwanted.keys());
    return reports;
  }

  /** Makes the request. If that fails, returns a report that says why. */
  async #ask(
    name: string,
    owner: NamedObject,
    roles: readonly PodSet[],
    now: number,
  ): Promise<ScaleUpReport | undefined> {
    const earlier = this.#faults.get(name);
    if (earlier && now < earlier.updatedAt + RETRY_MS) return earlier;
    try {
      await this.#create(name, owner, roles);
      return undefined;
    } catch (error) {
      this.#warn(error);
      const message = `Berth cannot make a ProvisioningRequest: ${(error as Error).message}`;
      const times = { since: now, updatedAt: now };
      return { state: "failed", source: "provisioning-request", reason: "NotCreated", message, ...times };
    }
  }

  async #create(name: string, owner: NamedObject, roles: readonly PodSet[]): Promise<void> {
    if (roles.length > MOST_POD_SETS)
      throw new Error(`one takes ${MOST_POD_SETS} kinds of pod, and the gang has ${roles.length}`);
    const { schedulerName, className: provisioningClassName, parameters } = this.#terms;
    const { namespace, ...reference } = owner;
    // So that they go with the gang even while Berth is away.
    const ownerReferences = [reference];
    const metadata = (name: string): object => ({
      name,
      labels: { [LABEL]: schedulerName },
      ownerReferences,
    });
    const templateName = (index: number): string => `${name}-${index}`;
    const podSets = roles.map(({ count }, i) => ({ podTemplateRef: { name: templateName(i) }, count }));
    for (const [i, { sample }] of roles.entries()) {
      const template = isPlaceholder(sample)
        ? templateOfPlaceholder(sample)
        : templateOf(await this.#client.get<KubePod>(podPath(sample)));
      const object = { metadata: metadata(templateName(i)), template };
      await this.#client.post(templatesIn(namespace), object).catch(unless(409));
    }
    const spec = { provisioningClassName, parameters, podSets };
    const request = { apiVersion: API, kind: "ProvisioningRequest", metadata: metadata(name), spec };
    await this.#client
      .post(requestsIn(namespace), request)
      .catch(unless(409))
      .catch((error) => {
        throw error instanceof ApiError && error.status === 404
          ? new Error(`the cluster does not serve ${API}`)
          : error;
      });
  }

  /** The request goes last, since it is how the templates are found. */
  async #remove({ metadata: { namespace, name, uid }, spec }: ProvisioningRequest): Promise<void> {
    for (const { podTemplateRef } of spec.podSets.filter((set) => set.podTemplateRef.name.startsWith(name)))
      await this.#client.delete(`${templatesIn(namespace)}/${podTemplateRef.name}`).catch(unless(404));
    await this.#client
      .delete(`${requestsIn(namespace)}/${name}`, { preconditions: { uid } })
      .catch(unless(404));
  }

  #warn(error: unknown): void {
    const message = `cannot write a ProvisioningRequest, and will keep trying: ${(error as Error).message}`;
    if (!this.#client.closed.aborted && this.#throttle.allows(message)) this.#log.warn(message);
  }
}

function podSetsOf(pods: readonly Pod[]): PodSet[] {
  const byRole = new Map<string, PodSet>();
  for (const pod of pods) ensure(byRole, pod.role.key, () => ({ sample: pod, count: 0 })).count++;
  return [...byRole.values()];
}

/** A request cannot be changed, so a gang that needs something else has one of another name. */
function nameOf({ id }: GroupView, roles: readonly PodSet[]): string {
  const wanted = roles.map(({ count, sample }) => `${count} ${sample.role.key}`).sort();
  return `berth-${id}-${createHash("sha256").update(wanted.join()).digest("hex").slice(0, 10)}`;
}

function templatesIn(namespace: string): string {
  return `/api/v1/namespaces/${namespace}/podtemplates`;
}

function requestsIn(namespace: string): string {
  return `/apis/${API}/namespaces/${namespace}/provisioningrequests`;
}

/** Lets pass the refusal which says that it has been done already. */
function unless(status: number): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof ApiError) || error.status !== status) throw error;
  };
}
