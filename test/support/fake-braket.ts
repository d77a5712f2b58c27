import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

const ACCOUNT = "123456789012";
const ACCESS_KEY = "dummy";
export const DEVICE_ARN = "arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet";

type Priority = "Normal" | "Priority";
type Operation =
  "CreateQuantumTask" | "GetQuantumTask" | "SearchQuantumTasks" | "GetDevice" | "CancelQuantumTask";
type Reply = readonly [status: number, body: object | string, error?: string];

export interface FakeTask {
  readonly quantumTaskArn: string;
  readonly deviceArn: string;
  readonly shots: number;
  readonly outputS3Bucket: string;
  readonly outputS3Directory: string;
  readonly createdAt: string;
  readonly tags: Readonly<Record<string, string>>;
  readonly priority: Priority;
  readonly clientToken?: string;
  status: "CREATED" | "QUEUED" | "RUNNING" | "CANCELLING" | "COMPLETED" | "FAILED" | "CANCELLED";
}

interface Submission extends Partial<FakeTask> {
  readonly outputS3KeyPrefix?: string;
}

interface Search {
  readonly filters: readonly { name: string; operator: string; values: readonly string[] }[];
  readonly maxResults?: number;
  readonly nextToken?: string;
}

/**
 * Braket, with the little of S3 and STS that its SDK calls. It has one device, whose queue moves only when
 * a test says so. Every result is a Bell pair's: 00 and 11 in turn.
 */
export class FakeBraket {
  /** The account's own tasks, in order of submission. */
  readonly tasks: FakeTask[] = [];
  readonly calls: { readonly operation: Operation; readonly at: number }[] = [];
  device: { deviceStatus: string; deviceStatusReason?: object } = { deviceStatus: "ONLINE" };
  windows = [{ executionDay: "Everyday", windowStartHour: "00:00", windowEndHour: "23:59:59" }];
  /** Tasks complete as they are submitted. */
  instant = false;
  /** An HTTP status for every call to Braket. */
  failWith: 429 | 500 | undefined;
  denied: Operation[] = [];
  /** As an IAM condition on `aws:TagKeys`. */
  allowedTags: string[] | undefined;
  mostTags = 50;
  /** This many submissions are accepted, but their connections cut. */
  lostReplies = 0;
  /** Settings that take effect once a reply has been lost. */
  afterLoss: Partial<Pick<FakeBraket, "allowedTags">> = {};

  readonly #server = createServer((request, response) => void this.#serve(request, response));
  readonly #now: () => number;
  #queue: FakeTask[] = [];
  #running: FakeTask | undefined;

  private constructor(now: () => number) {
    this.#now = now;
  }

  static async start({ host = "127.0.0.1", now = Date.now } = {}): Promise<FakeBraket> {
    const fake = new FakeBraket(now);
    await once(fake.#server.listen(0, host), "listening");
    return fake;
  }

  get url(): string {
    const { address, port } = this.#server.address() as AddressInfo;
    return `http://${address}:${port}`;
  }

  /** With these, an AWS SDK talks to nothing else. */
  get env(): Record<string, string> {
    return {
      AWS_ENDPOINT_URL: this.url,
      AWS_REGION: "eu-north-1",
      AWS_DEFAULT_REGION: "eu-north-1",
      AWS_ACCESS_KEY_ID: ACCESS_KEY,
      AWS_SECRET_ACCESS_KEY: "dummy-secret",
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_CONFIG_FILE: "/dev/null",
      AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
    };
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /** Other customers join the queue. */
  crowd(count: number, priority: Priority = "Normal"): void {
    for (let i = 0; i < count; i++) this.#queue.push(this.#task({ priority }));
  }

  submit(submission: Submission = {}): FakeTask {
    const task = this.#task(submission);
    this.tasks.push(task);
    if (this.instant) task.status = "COMPLETED";
    else this.#queue.push(task);
    return task;
  }

  /** In each step the running task completes and the next starts. After n, position n + 1 has become 1. */
  advance(steps = 1): void {
    for (let i = 0; i < steps; i++) {
      if (this.#running) this.#running.status = "COMPLETED";
      const next = this.#waiting("Priority")[0] ?? this.#waiting("Normal")[0];
      this.#queue = this.#queue.filter((task) => task !== next);
      this.#running = next;
      if (next) next.status = "RUNNING";
    }
  }

  #waiting(priority: Priority): FakeTask[] {
    return this.#queue.filter((task) => task.status === "QUEUED" && task.priority === priority);
  }

  #task({ outputS3KeyPrefix = "tasks", ...given }: Submission): FakeTask {
    const id = randomUUID();
    const { deviceArn = DEVICE_ARN, shots = 100, outputS3Bucket = "amazon-braket-results" } = given;
    return {
      quantumTaskArn: `arn:aws:braket:${deviceArn.split(":")[3] || "eu-north-1"}:${ACCOUNT}:quantum-task/${id}`,
      deviceArn,
      shots,
      outputS3Bucket,
      outputS3Directory: `${outputS3KeyPrefix}/${id}`,
      createdAt: given.createdAt ?? new Date(this.#now()).toISOString(),
      tags: given.tags ?? {},
      priority: given.priority ?? "Normal",
      clientToken: given.clientToken,
      status: "QUEUED",
    };
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const reply = this.#route(request, await text(request).catch(() => "{}"));
    if (!reply) return void response.destroy();
    const [status, body, error] = reply;
    response.writeHead(status, error ? { "x-amzn-errortype": error } : {});
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  }

  #route({ method, url = "", headers }: IncomingMessage, body: string): Reply | undefined {
    const [, key, region = "", service] =
      /Credential=([^/]+)\/\d+\/([^/]+)\/([^/]+)\//.exec(headers.authorization ?? "") ?? [];
    const { pathname, searchParams } = new URL(url, "http://fake");
    if (key !== ACCESS_KEY) return refusal(403, "UnrecognizedClient", `The key ${key} is invalid.`);
    if (service === "sts") return [200, CALLER_IDENTITY];
    if (service === "s3") return method === "PUT" ? [200, ""] : this.#result(pathname);

    const [, collection, arn = ""] = pathname.split("/").map(decodeURIComponent);
    const operation = OPERATIONS[`${method} ${collection}`];
    if (!operation) return refusal(404, "UnknownOperation", `The fake has no ${method} ${pathname}.`);
    this.calls.push({ operation, at: this.#now() });
    if (this.failWith)
      return refusal(this.failWith, this.failWith === 429 ? "Throttling" : "InternalService");
    if (this.denied.includes(operation)) return refusal(403, "AccessDenied", `Account ${ACCOUNT} may not.`);
    switch (operation) {
      case "CreateQuantumTask":
        return this.#create(JSON.parse(body));
      case "GetQuantumTask":
        return this.#get(arn, region, searchParams.has("additionalAttributeNames"));
      case "SearchQuantumTasks":
        return this.#search(JSON.parse(body), region);
      case "GetDevice":
        return [200, this.#describe(arn)];
      case "CancelQuantumTask":
        return this.#cancel(arn, region);
    }
  }

  /** As the real one does, it stops a running task too. */
  #cancel(arn: string, region: string): Reply {
    const task = this.#in(region).find(({ quantumTaskArn }) => quantumTaskArn === arn);
    if (!task) return refusal(404, "ResourceNotFound");
    if (!["CREATED", "QUEUED", "RUNNING"].includes(task.status)) return refusal(409, "Conflict");
    task.status = "CANCELLED";
    return [200, { quantumTaskArn: arn, cancellationStatus: task.status }];
  }

  #create(submission: Submission): Reply | undefined {
    const keys = Object.keys(submission.tags ?? {});
    if (keys.some((key) => this.allowedTags?.includes(key) === false)) return refusal(403, "AccessDenied");
    if (keys.length > this.mostTags) return refusal(400, "Validation", "Too many tags.");
    const known = this.tasks.find(({ clientToken }) => clientToken === submission.clientToken);
    const { quantumTaskArn } = known ?? this.submit(submission);
    if (this.lostReplies === 0) return [201, { quantumTaskArn }];
    this.lostReplies--;
    Object.assign(this, this.afterLoss);
    return undefined;
  }

  #get(arn: string, region: string, withQueue: boolean): Reply {
    const task = this.#in(region).find(({ quantumTaskArn }) => quantumTaskArn === arn);
    if (!task) return refusal(404, "ResourceNotFound");
    const place = this.#waiting(task.priority).indexOf(task) + 1;
    const position = place === 0 ? "None" : capped(place, 2000);
    const queueInfo = { queue: "QUANTUM_TASKS_QUEUE", position, queuePriority: task.priority };
    return [200, { ...task, deviceParameters: "{}", ...(withQueue && { queueInfo }) }];
  }

  /** Newest first, so that a client has to sort. */
  #search({ filters, maxResults = 100, nextToken = "0" }: Search, region: string): Reply {
    if (filters.some(({ name, operator }) => name !== "createdAt" || operator !== "GTE"))
      return refusal(400, "Validation", "The fake filters only by createdAt GTE.");
    const since = Date.parse(filters[0]?.values[0] ?? "1970-01-01");
    const found = this.#in(region).filter(({ createdAt }) => Date.parse(createdAt) >= since);
    const end = Number(nextToken) + maxResults;
    const quantumTasks = found.reverse().slice(Number(nextToken), end);
    return [200, { quantumTasks, nextToken: end < found.length ? `${end}` : undefined }];
  }

  #in(region: string): FakeTask[] {
    return this.tasks.filter(({ quantumTaskArn }) => quantumTaskArn.split(":")[3] === region);
  }

  #describe(deviceArn: string): object {
    const capabilities = {
      braketSchemaHeader: { name: "braket.device_schema.iqm.iqm_device_capabilities", version: "1" },
      service: { executionWindows: this.windows, shotsRange: [1, 20_000], getTaskPollIntervalMillis: 200 },
      action: {
        "braket.ir.openqasm.program": {
          actionType: "braket.ir.openqasm.program",
          version: ["1"],
          supportedOperations: ["h", "cnot", "rx", "ry", "rz"],
        },
      },
      paradigm: {
        qubitCount: 20,
        nativeGateSet: ["cz", "prx"],
        connectivity: { fullyConnected: true, connectivityGraph: {} },
      },
      deviceParameters: {},
    };
    const queues = (["Normal", "Priority"] as const).map((queuePriority) => ({
      queue: "QUANTUM_TASKS_QUEUE",
      queuePriority,
      queueSize: capped(this.#waiting(queuePriority).length, 4000),
    }));
    return {
      deviceArn,
      deviceName: "Garnet",
      providerName: "IQM",
      deviceType: "QPU",
      deviceCapabilities: JSON.stringify(capabilities),
      deviceQueueInfo: [...queues, { queue: "JOBS_QUEUE", queueSize: "0 (1 prioritized job(s) running)" }],
      ...this.device,
    };
  }

  #result(path: string): Reply {
    const task = this.tasks.find(
      (it) => path === `/${it.outputS3Bucket}/${it.outputS3Directory}/results.json`,
    );
    if (task?.status !== "COMPLETED") return [404, "<Error><Code>NoSuchKey</Code></Error>"];
    const result = {
      braketSchemaHeader: { name: "braket.task_result.gate_model_task_result", version: "1" },
      measurements: Array.from({ length: task.shots }, (_, shot) => [shot % 2, shot % 2]),
      measuredQubits: [0, 1],
      taskMetadata: { id: task.quantumTaskArn, shots: task.shots, deviceId: task.deviceArn },
      additionalMetadata: {
        action: { braketSchemaHeader: { name: "braket.ir.openqasm.program", version: "1" }, source: "" },
      },
    };
    return [200, result];
  }
}

const OPERATIONS: Readonly<Record<string, Operation>> = {
  "POST quantum-task": "CreateQuantumTask",
  "GET quantum-task": "GetQuantumTask",
  "POST quantum-tasks": "SearchQuantumTasks",
  "GET device": "GetDevice",
  "PUT quantum-task": "CancelQuantumTask",
};

const CALLER_IDENTITY = `<GetCallerIdentityResponse><GetCallerIdentityResult><Account>${ACCOUNT}</Account></GetCallerIdentityResult></GetCallerIdentityResponse>`;

function refusal(status: number, name: string, message = name): Reply {
  return [status, { message }, `${name}Exception`];
}

function capped(count: number, most: number): string {
  return count > most ? `>${most}` : `${count}`;
}
