import { randomUUID } from "node:crypto";
import { type Call, FakeVendor, type Reply } from "./fake-vendor.ts";

const KEY = "dummy-key";

/** IonQ's API v0.4, as qiskit-ionq 1.1 calls it. */
export class FakeIonq extends FakeVendor {
  readonly words = { queued: "ready", running: "started", cancelled: "canceled" };
  predictedWaitMs: number | null = null;

  get env() {
    return { IONQ_API_URL: `${this.url}/v0.4`, IONQ_API_KEY: KEY };
  }

  protected answer({ route, headers, body }: Call): Reply {
    const [job, pattern] = this.jobIn(route.replace("/v0.4", ""));
    if (pattern.startsWith("GET /backends/")) return [200, { qubits: 4 }];
    if (headers.authorization !== `apiKey ${KEY}`) return [401, { statusCode: 401, message: "Unauthorized" }];
    if (pattern === "POST /jobs") return [201, { id: this.submit(JSON.parse(body)).id, status: "submitted" }];
    if (job && pattern === "GET /jobs/ID")
      return [
        200,
        {
          ...(job.request as object),
          id: job.id,
          status: job.status,
          predicted_wait_time_ms: this.predictedWaitMs,
        },
      ];
    if (job && pattern === "PUT /jobs/ID/status/cancel") return this.cancel(job, 200);
    const id =
      pattern === "POST /sessions" ? randomUUID() : /^POST \/sessions\/(.+)\/end$/.exec(pattern)?.[1];
    if (!id) return [404, { statusCode: 404, message: "Not found" }];
    this.sessions[id] = this.sessions[id] ? "closed" : "open";
    return [200, { id }];
  }
}
