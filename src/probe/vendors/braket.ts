import {
  BraketClient,
  type BraketServiceException,
  CancelQuantumTaskCommand,
  GetDeviceCommand,
  GetQuantumTaskCommand,
  type GetQuantumTaskResponse,
  paginateSearchQuantumTasks,
  type QuantumTaskStatus,
  type QuantumTaskSummary,
} from "@aws-sdk/client-braket";
import { ensure } from "../../core/base/collections.ts";
import { SECOND } from "../../core/base/duration.ts";
import { sleep } from "../../engine/ports/clock.ts";
import { TAG_KEY, VARIABLES } from "../layout.ts";
import type { TaskState } from "../report.ts";
import { hoursOf } from "./braket-hours.ts";
import { requestHandler } from "./braket-transport.ts";
import { Network } from "./network.ts";
import { TtlCache } from "./ttl-cache.ts";
import {
  CALL_TIMEOUT_MS,
  type Context,
  codeOf,
  Fault,
  type Hours,
  kindOfStatus,
  problemOf,
  type TaskStatus,
  type Vendor,
} from "./vendor.ts";

const REGIONS = ["us-east-1", "us-west-1", "us-west-2", "eu-west-2", "eu-north-1"];
/** An account gets five searches a second, and as many calls of GetDevice. */
const PAGE_GAP_MS = SECOND / 2;
const MOST_PAGES = 50;
const DEVICE_MAX_AGE_MS = { atFront: 2 * SECOND, behind: 30 * SECOND };

const STATES: Readonly<Record<QuantumTaskStatus, TaskState>> = {
  CREATED: "queued",
  QUEUED: "queued",
  // It may yet complete, but until then it must release nobody.
  CANCELLING: "queued",
  RUNNING: "running",
  COMPLETED: "completed",
  FAILED: "failed",
  CANCELLED: "cancelled",
};

interface Device {
  /** Tasks of Hybrid Jobs, which all go before any Normal one. */
  readonly priorityTasks: number;
  readonly hoursAt: (now: number) => Hours;
}

/** Amazon Braket. Credentials are found as by any AWS tool. */
export class Braket implements Vendor {
  /** A tenth of an account's quota. */
  readonly looksPerSecond = 10;
  readonly #context: Context;
  readonly #clients = new Map<string | undefined, BraketClient>();
  readonly #devices: TtlCache<Device | undefined>;

  constructor(context: Context) {
    this.#context = context;
    this.#devices = new TtlCache(context.clock);
  }

  async look(arn: string): Promise<TaskStatus> {
    const client = this.#client(regionOf(arn));
    const command = new GetQuantumTaskCommand({
      quantumTaskArn: arn,
      additionalAttributeNames: ["QueueInfo"],
    });
    const task = await client.send(command, deadline()).catch(failure("GetQuantumTask"));
    const state = task.status && STATES[task.status];
    if (!state) throw new Fault("outage", "Braket gave a task a status that Berth does not know");
    const resultUri = `s3://${task.outputS3Bucket}/${task.outputS3Directory}/results.json`;
    const place = task.status === "QUEUED" && (await this.#place(client, task));
    return { state, cancelling: task.status === "CANCELLING", resultUri, ...place };
  }

  async cancel(arn: string): Promise<void> {
    const command = new CancelQuantumTaskCommand({ quantumTaskArn: arn });
    await this.#client(regionOf(arn)).send(command, deadline()).catch(failure("CancelQuantumTask"));
  }

  /** Braket cannot filter by tag, but lists each task's tags. */
  async search(since: number): Promise<string[]> {
    const { [VARIABLES.arn]: arn = "", [VARIABLES.region]: poolRegion } = this.#context.variables;
    // The SDK submits in the device's region, whatever AWS_REGION says.
    const region = regionOf(arn) ?? poolRegion;
    const outcomes = await Promise.allSettled(
      (region ? [region] : REGIONS).map((it) => this.#list(it, since)),
    );
    const tasks = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []));
    const faults = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
    // Many accounts are allowed only some regions.
    const fault =
      faults.length === outcomes.length ? faults[0] : faults.find(({ kind }) => kind === "outage");
    if (fault && tasks.length === 0) throw fault;
    return tasks.sort((a, b) => +a.createdAt! - +b.createdAt!).map((task) => task.quantumTaskArn!);
  }

  async #place(client: BraketClient, task: GetQuantumTaskResponse): Promise<Partial<TaskStatus>> {
    const { clock, front } = this.#context;
    const { queue, position: text, queuePriority } = task.queueInfo ?? {};
    const own = queue === "QUANTUM_TASKS_QUEUE" ? count(text) : undefined;
    if (own === undefined) return {};
    const maxAgeMs = own <= front ? DEVICE_MAX_AGE_MS.atFront : DEVICE_MAX_AGE_MS.behind;
    const device = await this.#devices.get(task.deviceArn!, maxAgeMs, () => this.#device(client, task));
    const place = Math.max(1, own) + (queuePriority === "Priority" ? 0 : (device?.priorityTasks ?? 0));
    const hours = device?.hoursAt(clock.now());
    // A figure at its cap stands still however fast the queue moves.
    return {
      position: hours?.open ? place : undefined,
      depth: text?.startsWith(">") ? undefined : place,
      hours,
    };
  }

  /** Without it no position is certain, but the task is still seen to run. */
  async #device(client: BraketClient, { deviceArn }: GetQuantumTaskResponse): Promise<Device | undefined> {
    try {
      const device = await client
        .send(new GetDeviceCommand({ deviceArn }), deadline())
        .catch(failure("GetDevice"));
      const priority = device.deviceQueueInfo?.find(
        ({ queue, queuePriority }) => queue === "QUANTUM_TASKS_QUEUE" && queuePriority === "Priority",
      );
      return { priorityTasks: count(priority?.queueSize) ?? 0, hoursAt: hoursOf(device) };
    } catch (error) {
      this.#context.log.warn(`positions are unknown: ${problemOf(error).message}`);
      return undefined;
    }
  }

  async #list(region: string, since: number): Promise<QuantumTaskSummary[]> {
    const { clock, podUid } = this.#context;
    const from = new Date(since).toISOString().replace(/\.\d+/, "");
    const { abortSignal } = deadline(CALL_TIMEOUT_MS + MOST_PAGES * SECOND);
    const pages = paginateSearchQuantumTasks(
      { client: this.#client(region), pageSize: 100 },
      { filters: [{ name: "createdAt", operator: "GTE", values: [from] }] },
      { abortSignal },
    );
    const tasks: QuantumTaskSummary[] = [];
    let pagesLeft = MOST_PAGES;
    try {
      for await (const { quantumTasks = [], nextToken } of pages) {
        tasks.push(...quantumTasks.filter(({ tags }) => tags?.[TAG_KEY] === podUid));
        if (!nextToken || --pagesLeft === 0) break;
        await sleep(clock, PAGE_GAP_MS, abortSignal);
      }
    } catch (error) {
      failure("SearchQuantumTasks")(error);
    }
    return tasks;
  }

  #client(region: string | undefined): BraketClient {
    const { variables } = this.#context;
    // The SDK's own retries would not count against the probe's rate.
    const settings = { region, endpoint: variables.BRAKET_ENDPOINT, maxAttempts: 1 };
    return ensure(
      this.#clients,
      region,
      () => new BraketClient({ ...settings, requestHandler: requestHandler(new Network(variables)) }),
    );
  }
}

function regionOf(arn: string): string | undefined {
  return arn.split(":")[3] || undefined;
}

/** Reads `7` and `>2000`, but not `None`. */
function count(text = ""): number | undefined {
  const [, over, digits] = /^(>?)(\d+)$/.exec(text) ?? [];
  return digits === undefined ? undefined : Number(digits) + (over ? 1 : 0);
}

function deadline(ms = CALL_TIMEOUT_MS): { abortSignal: AbortSignal } {
  return { abortSignal: AbortSignal.timeout(ms) };
}

function failure(call: string): (error: unknown) => never {
  return (error) => {
    const code = codeOf(error);
    const status = (error as Partial<BraketServiceException>).$metadata?.httpStatusCode;
    // Those of STS, which is asked for a role's keys, come with status 400.
    const kind = /Credentials|Token|IDP/.test(code) ? "credentials" : kindOfStatus(status);
    throw new Fault(/Throttl/.test(code) ? "outage" : kind, `Braket's ${call} failed (${code})`);
  };
}
