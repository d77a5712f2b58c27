import { randomUUID } from "node:crypto";
import { type Call, FakeVendor, type Job, type Reply } from "./fake-vendor.ts";

const REFRESH_TOKEN = "dummy-refresh-token";
const TIME = "2026-03-04T12:00:00Z";
const timestamps = { created: TIME, modified: TIME };
const PROJECT = {
  id: "2f0c9a1e-6b7d-4e55-8a34-91c0d5e7b2f8",
  attributes: { name: "lab", timestamps, contents_modified: TIME, archived: false },
};
const relationships = { project: { data: { id: PROJECT.id } } };

/** Quantinuum's Nexus with one project, as qnexus 0.51 calls it. */
export class FakeNexus extends FakeVendor {
  readonly words = { queued: "QUEUED", running: "RUNNING", cancelled: "CANCELLED" };
  /** What `qnx login` leaves in `~/.qnx/auth/token.json`. */
  readonly tokenFile = JSON.stringify({ data: { refresh_token: REFRESH_TOKEN, delete_version_after: null } });
  readonly project = PROJECT.id;
  position: number | null = null;
  /** The one access token that is valid. */
  token = randomUUID();
  readonly #circuits = new Map<string, object>();

  get env() {
    return { NEXUS_PROTOCOL: "http", NEXUS_DOMAIN: "127.0.0.1", NEXUS_PORT: new URL(this.url).port };
  }

  protected answer({ route, headers, body }: Call): Reply {
    const cookies = headers.cookie?.split("; ") ?? [];
    if (route === "POST /auth/tokens/refresh") {
      if (!cookies.includes(`myqos_oat=${REFRESH_TOKEN}`)) return [401];
      return [200, {}, { "set-cookie": `myqos_id=${this.token}; Path=/; HttpOnly` }];
    }
    if (!cookies.includes(`myqos_id=${this.token}`)) return [401];
    if (route.startsWith("GET /api/projects/")) return [200, { data: PROJECT }];
    if (route === "POST /api/circuits/v1beta2") {
      const id = randomUUID();
      this.#circuits.set(id, resource(id, JSON.parse(body).data.attributes));
      return [201, this.#circuits.get(id)];
    }
    const circuit = this.#circuits.get(route.replace("GET /api/circuits/v1beta2/", ""));
    if (circuit) return [200, circuit];

    const [job, pattern] = this.jobIn(route.replace("/api/jobs/v1beta3", "/jobs"));
    if (pattern === "POST /jobs") return [202, this.#describe(this.submit(JSON.parse(body).data.attributes))];
    if (job && pattern === "GET /jobs/ID") return [200, this.#describe(job)];
    if (job && pattern === "GET /jobs/ID/attributes/status") return [200, this.#status(job)];
    if (job && pattern === "POST /jobs/ID/rpc/cancel") return body === "{}" ? this.cancel(job, 202) : [422];
    return [404, { message: "Not found" }];
  }

  #status({ status }: Job): object {
    return { status, message: "", queue_position: this.position };
  }

  #describe(job: Job): object {
    return resource(job.id, { ...(job.request as object), status: this.#status(job) });
  }
}

function resource(id: string, attributes: object): object {
  return { data: { id, attributes: { ...attributes, timestamps }, relationships }, included: [PROJECT] };
}
