import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration, SECOND } from "../../core/base/duration.ts";
import { type HubClient, HubRefusal } from "../../hub/client.ts";
import { Decision, Job } from "../../hub/schemas.ts";
import { isClaimObject } from "../../kube/manifests/claims.ts";
import { type Manifest, manifestsIn } from "../../kube/manifests/documents.ts";
import { alternativesOf, type Gang, gangsOf } from "../../kube/manifests/manifest.ts";
import type { WorkloadTerms } from "../../kube/manifests/terms.ts";
import { isRuntime, isTrainJob } from "../../kube/manifests/train-job.ts";
import { formatDecision } from "../format/hub-text.ts";
import { formatJson, printable } from "../format/terminal.ts";
import type { HubClientOptions } from "../input/hub-options.ts";
import { askHub } from "../input/hub-options.ts";
import type { SelectionOptions } from "../input/hub-selection.ts";
import { selectionFrom } from "../input/hub-selection.ts";
import { claimsOf } from "../input/job-claims.ts";
import { parseShape } from "../input/shape-text.ts";
import { readUserFile } from "../input/user-files.ts";

export interface SubmitOptions extends HubClientOptions, SelectionOptions {
  readonly filename?: string;
  readonly payload?: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly shape?: readonly string[];
  readonly config?: string;
  readonly kubeconfig?: string;
  readonly timeLimit?: string;
  readonly attribute?: Readonly<Record<string, unknown>>;
  readonly key?: string;
  readonly dryRun?: true;
}

const TRIES = 3;

export async function submit(options: SubmitOptions): Promise<void> {
  const { gang, ...cargo } = await cargoFrom(options);
  const body = {
    ...cargo,
    namespace: options.namespace,
    name: options.name,
    shapes: options.shape?.map(parseShape) ?? (gang && alternativesOf(gang)),
    timeLimit: options.timeLimit ?? (gang?.timeLimitMs && formatDuration(gang.timeLimitMs)),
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

interface Cargo {
  readonly payload?: string;
  readonly manifest?: Manifest;
  readonly claims?: readonly Manifest[];
  /** Set if it was read with something that the hub lacks: a config, a TrainJob's runtime or a cluster's claim. */
  readonly gang?: Gang;
}

async function cargoFrom(options: SubmitOptions): Promise<Cargo> {
  const { filename, payload, shape, config } = options;
  if (payload !== undefined) return { payload: await readUserFile(payload, (text) => text) };
  if (filename === undefined) throw new Error("give a manifest with -f, or a file with --payload");
  const terms =
    config === undefined ? undefined : await (await import("../../config/config.ts")).loadConfig(config);
  const { file, job } = await readUserFile(filename, (yaml) => {
    const file = manifestsIn(yaml);
    const trains = file.some(isTrainJob);
    const jobs = file.filter((some) => !isClaimObject(some) && !(trains && isRuntime(some)));
    const [job, other] = jobs;
    if (!job || other) throw new Error(`a job is one object, and this holds ${jobs.length}`);
    return { file, job };
  });
  const { sent, fetched } = await claimsOf(job, file, options);
  const manifests = [...file, ...fetched];
  const gang = onlyGangOf(manifests, terms, shape !== undefined);
  return {
    manifest: job,
    claims: sent.length > 0 ? sent : undefined,
    gang: terms || manifests.length > 1 ? gang : undefined,
  };
}

/** @param shaped its shape is stated, so only its time limit is wanted */
function onlyGangOf(
  manifests: readonly Manifest[],
  terms: WorkloadTerms | undefined,
  shaped: boolean,
): Gang | undefined {
  try {
    const [gang, ...more] = gangsOf(manifests, { terms });
    if (more.length > 0) throw new Error("it makes several gangs");
    return gang;
  } catch (error) {
    if (!shaped)
      console.error(
        printable(`berth: without --shape, the hub cannot tell where this fits: ${(error as Error).message}`),
      );
    return undefined;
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
