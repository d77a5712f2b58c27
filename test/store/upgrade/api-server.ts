import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { KubernetesObject, V1Binding, V1Pod, V1TokenReview } from "@kubernetes/client-node";

const ROUTE =
  /^\/apis?\/((?:[^/]+\/)?v\d\w*)(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;

/** Writes that change nothing about what runs. */
const HARMLESS = /^(events|secrets|mutatingwebhookconfigurations|pods\/status)$/;

type Reply = readonly [status: number, body: object];

/**
 * Serves recorded objects as a Kubernetes API server does. A real one would give them new UIDs and times, which
 * the database would not know. It runs no controllers.
 */
export class ApiServer {
  /** Every write that bears on what runs, such as `bind vision/train-0 to gpu-1` or `DELETE /api/v1/…`. */
  readonly writes: string[] = [];
  readonly #objects = new Map<string | undefined, KubernetesObject>();
  /** A change's resourceVersion is `#firstVersion` plus its index. */
  readonly #changes: { type: string; object: KubernetesObject }[] = [];
  readonly #firstVersion: number;
  readonly #watches = new Map<ServerResponse, string>();
  readonly #server = createServer(async (request, response) => {
    const url = new URL(request.url!, "http://127.0.0.1");
    if (url.searchParams.has("watch")) return this.#watch(url, response);
    const body = JSON.parse((await text(request)) || "{}");
    const [status, reply] = this.#answer(request.method!, url.pathname, body);
    response.writeHead(status).end(JSON.stringify(reply));
  });

  constructor(objects: readonly KubernetesObject[]) {
    for (const object of objects) this.#objects.set(object.metadata!.uid, object);
    this.#firstVersion = 1 + Math.max(...objects.map(({ metadata }) => Number(metadata!.resourceVersion)));
  }

  /** Returns its URL. The caller must `close` it. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /** The objects of a kind that are named `name` or `name-…`. */
  named<T extends KubernetesObject>(kind: string, name: string): T[] {
    return [...this.#objects.values()].filter(
      (object): object is T => object.kind === kind && `${object.metadata!.name}-`.startsWith(`${name}-`),
    );
  }

  /** Creates or replaces it. */
  put<T extends KubernetesObject>(object: T): void {
    const { uid } = object.metadata!;
    this.#objects.set(uid, this.#announce(this.#objects.has(uid) ? "MODIFIED" : "ADDED", object));
  }

  remove(object: KubernetesObject): void {
    this.#objects.delete(object.metadata!.uid);
    this.#announce("DELETED", object);
  }

  #announce(type: string, changed: KubernetesObject): KubernetesObject {
    const resourceVersion = `${this.#firstVersion + this.#changes.length}`;
    const object = { ...changed, metadata: { ...changed.metadata, resourceVersion } };
    this.#changes.push({ type, object });
    for (const [response, collection] of this.#watches)
      if (collection === collectionOf(object)) response.write(`${JSON.stringify({ type, object })}\n`);
    return object;
  }

  #watch({ pathname, searchParams }: URL, response: ServerResponse): void {
    const [, apiVersion, , plural] = ROUTE.exec(pathname) ?? [];
    const collection = `${apiVersion}/${plural}`;
    response.flushHeaders();
    const missed = this.#changes.slice(Number(searchParams.get("resourceVersion")) + 1 - this.#firstVersion);
    for (const change of missed)
      if (collection === collectionOf(change.object)) response.write(`${JSON.stringify(change)}\n`);
    this.#watches.set(response, collection);
    response.on("close", () => this.#watches.delete(response));
  }

  #answer(method: string, path: string, body: object): Reply {
    if (path === "/version") return [200, {}];
    const [, apiVersion, namespace, plural, name, part] = ROUTE.exec(path) ?? [];
    const items = [...this.#objects.values()].filter(
      (object) =>
        collectionOf(object) === `${apiVersion}/${plural}` &&
        (!namespace || object.metadata!.namespace === namespace),
    );
    const object = items.find(({ metadata }) => metadata!.name === name);
    const resource = part ? `${plural}/${part}` : `${plural}`;

    if (method === "GET") {
      const resourceVersion = `${this.#firstVersion + this.#changes.length - 1}`;
      if (!name) return [200, { metadata: { resourceVersion }, items }];
      return object ? [200, object] : [404, { kind: "Status", reason: "NotFound" }];
    }
    if (resource === "tokenreviews") return [201, reviewed(body as V1TokenReview)];
    if (object && resource === "pods/binding") this.#bind(object, body as V1Binding);
    else if (object && resource === "pods" && JSON.stringify(body).includes("schedulingGates"))
      this.#ungate(object);
    else if (!HARMLESS.test(resource)) this.writes.push(`${method} ${path}`);
    return [200, object ?? body];
  }

  #bind({ metadata, spec, ...pod }: V1Pod, binding: V1Binding): void {
    this.writes.push(`bind ${metadata!.namespace}/${metadata!.name} to ${binding.target.name}`);
    const annotations = { ...metadata!.annotations, ...binding.metadata!.annotations };
    this.put({
      ...pod,
      metadata: { ...metadata, annotations },
      spec: { ...spec, nodeName: binding.target.name },
      status: { phase: "Running" },
    });
  }

  #ungate(pod: V1Pod): void {
    this.writes.push(`ungate ${pod.metadata!.namespace}/${pod.metadata!.name}`);
    this.put({ ...pod, spec: { ...pod.spec, schedulingGates: undefined } });
  }
}

function collectionOf({ apiVersion, kind = "" }: KubernetesObject): string {
  return `${apiVersion}/${kind.toLowerCase().replace(/s$/, "se")}s`;
}

/** A pod's token is its UID. */
function reviewed({ spec: { token, audiences } }: V1TokenReview): object {
  const user = { extra: { "authentication.kubernetes.io/pod-uid": [token] } };
  return { status: { authenticated: true, audiences, user } };
}
