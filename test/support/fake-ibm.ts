import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

const API_KEY = "dummy-api-key";
const CRN = "crn:v1:bluemix:public:quantum-computing:us-east:a/1234:5678::";
/** The SDK takes a URL as it stands only if it holds this word. From any other it derives a host name. */
const BASE = "/experimental/api/v1";
const BACKEND = "ibm_fake";
const TOKEN_SECONDS = 3600;

type Reply = readonly [status: number, body: object];

export interface FakeJob {
  readonly id: string;
  readonly backend: string;
  readonly created: string;
  readonly tags: readonly string[];
  status: "Queued" | "Running" | "Completed" | "Cancelled" | "Cancelled - Ran too long" | "Failed";
}

/** IBM Quantum's REST API and its token service, with one backend. A test sets each job's status itself. */
export class FakeIbm {
  readonly jobs: FakeJob[] = [];
  /** Each as `METHOD /path`. */
  readonly calls: string[] = [];
  /** Other customers' queued jobs. */
  others = 0;
  backendStatus: object = { state: true, status: "active" };
  /** Whether each session takes jobs. */
  readonly sessions: Record<string, "open" | "closed"> = {};
  /** An HTTP status for every call about jobs. */
  failWith: number | undefined;
  mostTags = 8;
  /** When each access token expires. */
  readonly tokens = new Map<string, number>();

  readonly #now: () => number;
  readonly #server = createServer(async (request, response) => {
    const [status, body] = this.#route(request, await text(request).catch(() => "{}"));
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });

  private constructor(now: () => number) {
    this.#now = now;
  }

  static async start({ now = Date.now } = {}): Promise<FakeIbm> {
    const fake = new FakeIbm(now);
    await once(fake.#server.listen(0, "127.0.0.1"), "listening");
    return fake;
  }

  /** With these, Qiskit Runtime talks to nothing else. */
  get env() {
    const url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return {
      QISKIT_IBM_TOKEN: API_KEY,
      QISKIT_IBM_INSTANCE: CRN,
      QISKIT_IBM_URL: url + BASE,
      IAM_URL: url,
      // The SDK then trusts the instance, and does not look it up in IBM Cloud's catalogue.
      QISKIT_FUNCTIONS_EXPERIMENTAL: "true",
    };
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  submit(tags: readonly string[] = []): FakeJob {
    const created = new Date(this.#now()).toISOString();
    this.jobs.push({
      id: randomBytes(10).toString("hex"),
      backend: BACKEND,
      created,
      tags,
      status: "Queued",
    });
    return this.jobs.at(-1)!;
  }

  #route({ method, url = "", headers }: IncomingMessage, body: string): Reply {
    const { pathname, searchParams } = new URL(url, "http://fake");
    const call = `${method} ${pathname.replace(BASE, "")}`;
    this.calls.push(call);
    if (call === "POST /identity/token") return this.#token(new URLSearchParams(body).get("apikey"));
    const expiry = this.tokens.get(headers.authorization?.replace("Bearer ", "") ?? "") ?? 0;
    if (expiry <= this.#now()) return refusal(401);
    if (headers["service-crn"] !== CRN) return refusal(403);
    if (this.failWith && call.includes("/jobs")) return refusal(this.failWith);

    switch (call) {
      case "GET /instances/usage":
        return [200, {}];
      case "GET /backends":
        return [200, { devices: [{ name: BACKEND }] }];
      case `GET /backends/${BACKEND}/configuration`:
        return [200, CONFIGURATION];
      case `GET /backends/${BACKEND}/properties`:
        return [200, PROPERTIES];
      case `GET /backends/${BACKEND}/status`: {
        const queued = this.jobs.filter(({ status }) => status === "Queued");
        return [200, { length_queue: this.others + queued.length, ...this.backendStatus }];
      }
      case "POST /jobs": {
        const { tags = [] } = JSON.parse(body);
        return tags.length > this.mostTags ? refusal(400) : [200, this.submit(tags)];
      }
      case "GET /jobs":
        return [200, this.#list(searchParams)];
      case "POST /sessions": {
        const id = randomUUID();
        this.sessions[id] = "open";
        return [
          200,
          { id, backend_name: BACKEND, created_at: new Date(this.#now()).toISOString(), mode: "dedicated" },
        ];
      }
    }
    const [, collection, id = ""] = call.split("/");
    if (collection === "sessions" && this.sessions[id] && method !== "GET") {
      this.sessions[id] = "closed";
      return [204, {}];
    }
    const job = this.jobs.find((it) => collection === "jobs" && it.id === id);
    if (!job) return refusal(404);
    if (call !== `POST /jobs/${id}/cancel`) return [200, described(job)];
    if (job.status !== "Queued" && job.status !== "Running") return refusal(409);
    job.status = "Cancelled";
    return [204, {}];
  }

  #token(apiKey: string | null): Reply {
    if (apiKey !== API_KEY) return [400, { errorCode: "BXNIM0415E", errorMessage: `No such key: ${apiKey}` }];
    const iat = Math.floor(this.#now() / 1000);
    const exp = iat + TOKEN_SECONDS;
    const parts = [{ alg: "RS256" }, { iat, exp }, this.calls.length];
    const token = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    this.tokens.set(token, exp * 1000);
    return [200, { access_token: token, expires_in: TOKEN_SECONDS, expiration: exp }];
  }

  #list(query: URLSearchParams): object {
    const found = this.jobs.filter(({ tags }) => query.getAll("tags").every((tag) => tags.includes(tag)));
    if (query.get("sort") !== "ASC") found.reverse();
    const offset = Number(query.get("offset") ?? 0);
    const limit = Number(query.get("limit") ?? 200);
    return { jobs: found.slice(offset, offset + limit).map(described), count: found.length, offset, limit };
  }
}

const GATES = ["x", "sx", "rz"];

const CONFIGURATION = {
  backend_name: BACKEND,
  backend_version: "1.0.0",
  n_qubits: 1,
  basis_gates: GATES,
  supported_instructions: [...GATES, "measure"],
  gates: GATES.map((name) => ({ name, parameters: [], qasm_def: "", coupling_map: [[0]] })),
  coupling_map: [],
  local: false,
  simulator: false,
  conditional: false,
  open_pulse: false,
  memory: true,
  max_shots: 10_000,
  online_date: "2026-01-01T00:00:00Z",
};

const PROPERTIES = {
  backend_name: BACKEND,
  backend_version: "1.0.0",
  last_update_date: "2026-01-01T00:00:00Z",
  qubits: [[{ name: "T1", value: 100, unit: "us", date: "2026-01-01T00:00:00Z" }]],
  gates: [],
  general: [],
};

function described(job: FakeJob): object {
  return { ...job, state: { status: job.status.split(" ")[0] }, program: { id: "sampler" }, cost: 0 };
}

function refusal(status: number): Reply {
  return [status, { errors: [{ code: status, message: "Refused by the fake." }] }];
}
