import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Tags } from "yaml";
import { SECOND } from "../../core/base/duration.ts";
import { type HubClient, HubRefusal } from "../../hub/client.ts";
import { Decision, Job } from "../../hub/schemas.ts";
import { gangsIn } from "../../kube/manifests/manifest.ts";
import { manifestsIn } from "../../kube/manifests/workloads.ts";
import { documentsIn } from "../../yaml/read.ts";
import { formatDecision } from "../format/hub-text.ts";
import { formatJson, printable } from "../format/terminal.ts";
import type { HubClientOptions } from "../input/hub-options.ts";
import { askHub } from "../input/hub-options.ts";
import type { SelectionOptions } from "../input/hub-selection.ts";
import { selectionFrom } from "../input/hub-selection.ts";
import { parseShape } from "../input/shape-text.ts";
import { readUserFile } from "../input/user-files.ts";

export interface SubmitOptions extends HubClientOptions, SelectionOptions {
  readonly filename?: string;
  readonly payload?: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly shape?: readonly string[];
  readonly timeLimit?: string;
  readonly attribute?: Readonly<Record<string, unknown>>;
  readonly key?: string;
  readonly dryRun?: true;
}

const TRIES = 3;

export async function submit(options: SubmitOptions): Promise<void> {
  const body = {
    ...(await cargoFrom(options)),
    namespace: options.namespace,
    name: options.name,
    shapes: options.shape?.map(parseShape),
    timeLimit: options.timeLimit,
    attributes: options.attribute,
    selection: await selectionFrom(options),
  };
  if (options.dryRun) {
    const decision = await askHub(options, (hub) => hub.call("POST", "jobs/dry-run", Decision, { body }));
    return console.log(options.json ? formatJson(decision) : formatDecision(decision));
  }
  const job = await askHub(options, (hub) => post(hub, body, options.key ?? randomUUID()));
  if (options.json) return console.log(formatJson(job));
  const where = job.cluster ? `${job.state} on ${job.cluster}.` : `${job.state}. ${job.message ?? ""}`;
  console.log(printable(`Job ${job.id} is ${where.replace(/^assigned on/, "assigned to")}`.trim()));
}

async function cargoFrom({ filename, payload, shape }: SubmitOptions): Promise<object> {
  if (payload !== undefined) return { payload: await readUserFile(payload, (text) => text) };
  if (filename === undefined) throw new Error("give a manifest with -f, or a file with --payload");
  return readUserFile(filename, (yaml) => {
    const text = asKubectlReads(yaml);
    const manifests = manifestsIn(text);
    if (manifests.length !== 1) throw new Error(`a job is one object, and this holds ${manifests.length}`);
    if (!shape) warnIfShapeless(text);
    return { manifest: manifests[0] };
  });
}

/** The same documents in JSON. Kubernetes reads YAML 1.1 without its times, so `defaultMode: 0755` is octal. */
function asKubectlReads(text: string): string {
  const isTime = (tag: Tags[number]) =>
    typeof tag === "object" && (tag.format === "TIME" || tag.tag.endsWith(":timestamp"));
  const options = { version: "1.1", customTags: (tags: Tags) => tags.filter((tag) => !isTime(tag)) } as const;
  return documentsIn(text, options)
    .map((document) => JSON.stringify(document))
    .join("\n---\n");
}

function warnIfShapeless(text: string): void {
  try {
    if (gangsIn(text).length > 1) throw new Error("it makes several gangs");
  } catch (error) {
    console.error(
      printable(`berth: without --shape, the hub cannot tell where this fits: ${(error as Error).message}`),
    );
  }
}

/** The key makes it safe to send again when the reply is lost. */
async function post(hub: HubClient, body: object, key: string): Promise<Job> {
  for (let tries = 1; ; tries++) {
    try {
      return await hub.call("POST", "jobs", Job, { body, headers: { "idempotency-key": key } });
    } catch (error) {
      if (error instanceof HubRefusal && error.status < 500) throw error;
      if (tries === TRIES)
        throw new Error(`${(error as Error).message}. To try again safely, add --key ${key}`);
      await sleep(SECOND);
    }
  }
}
