import { type Call, FakeVendor, type Job, type Reply } from "./fake-vendor.ts";

const KEY = "dummy-key";
const TOKEN = "dummy-access-token";
const SUBSCRIPTION = "00000000-0000-0000-0000-000000000001";
const WORKSPACE = `/subscriptions/${SUBSCRIPTION}/resourceGroups/lab/providers/Microsoft.Quantum/workspaces/qpu`;
const TARGET = "ionq.qpu.aria-1";
const SIGNATURE = "?sv=2025-01-05&se=2099-01-01T00%3A00%3A00Z&sig=dummy-signature";

/** A workspace of Azure Quantum, with the little of Blob Storage and Entra that azure-quantum 3.14 needs. */
export class FakeAzure extends FakeVendor {
  readonly words = { queued: "Waiting", running: "Executing", cancelled: "Cancelled" };
  averageQueueSeconds = 600;
  creationTime = "2026-03-04T11:58:00Z";

  get workspaceUrl(): string {
    return this.url + WORKSPACE;
  }

  get env() {
    const workspace = `SubscriptionId=${SUBSCRIPTION};ResourceGroupName=lab;WorkspaceName=qpu`;
    return { AZURE_QUANTUM_CONNECTION_STRING: `${workspace};ApiKey=${KEY};QuantumEndpoint=${this.url}/;` };
  }

  protected answer({ route, query, headers, body }: Call): Reply {
    if (route.startsWith("PUT /storage/")) return [201];
    if (route === "POST /tenant/oauth2/v2.0/token") return entra(new URLSearchParams(body));
    if (headers["x-ms-quantum-api-key"] !== KEY && headers.authorization !== `Bearer ${TOKEN}`) return [401];
    if (!query.has("api-version")) return [400];

    const [job, pattern] = this.jobIn(
      route.replace(/\/+subscriptions/, "/subscriptions").replace(WORKSPACE, ""),
    );
    if (pattern === "POST /storage/sasUri")
      return [200, { sasUri: `${this.url}/storage/${JSON.parse(body).containerName}${SIGNATURE}` }];
    if (pattern === "GET /providerStatus") {
      const targets = [
        { id: TARGET, currentAvailability: "Available", averageQueueTime: this.averageQueueSeconds },
      ];
      return [200, { value: [{ id: "ionq", currentAvailability: "Available", targets }] }];
    }
    if (job && pattern === "GET /jobs/ID") return [200, this.#describe(job)];
    if (job && pattern === "POST /jobs/ID:cancel") return this.cancel(job, 204);
    const [, method, collection, id = ""] = /^(\w+) \/(\w+)\/([^:]+)/.exec(pattern) ?? [];
    if (method === "PUT" && collection === "jobs")
      return [201, this.#describe(this.submit(JSON.parse(body), id))];
    if (collection !== "sessions") return [404, { error: { code: "NotFound", message: "Not found" } }];
    if (method !== "GET") this.sessions[id] = method === "PUT" ? "open" : "closed";
    return [200, { id, itemType: "Session", status: this.sessions[id] === "open" ? "Waiting" : "Succeeded" }];
  }

  #describe({ id, status, request }: Job): object {
    const outputDataUri = `${this.url}/storage/job-${id}/rawOutputData${SIGNATURE}`;
    return {
      providerId: "ionq",
      target: TARGET,
      ...(request as object),
      id,
      status,
      creationTime: this.creationTime,
      outputDataUri,
    };
  }
}

function entra(form: URLSearchParams): Reply {
  const proof = form.get("client_secret") ?? form.get("client_assertion");
  const valid = proof === "dummy-proof" && form.get("scope") === "https://quantum.microsoft.com/.default";
  return valid ? [200, { access_token: TOKEN, expires_in: 3599 }] : [401];
}
