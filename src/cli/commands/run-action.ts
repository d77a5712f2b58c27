import { randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import type { GroupDetail } from "../../api/schemas.ts";
import { SECOND } from "../../core/base/duration.ts";
import { causeOf } from "../../core/base/errors.ts";
import { Namespace } from "../../http/schemas.ts";
import { KubeClient } from "../../kube/client/client.ts";
import { loadConnection } from "../../kube/client/kubeconfig.ts";
import { create } from "../../run/create.ts";
import { type Flags, readFlags } from "../../run/flags.ts";
import { readJobFile } from "../../run/job-file.ts";
import { objectsOf } from "../../run/objects.ts";
import type { Reading, Request } from "../../run/request/request.ts";
import { IDS, settle } from "../../run/settle.ts";
import { formatStart } from "../format/start-text.ts";
import { formatJson, printable } from "../format/terminal.ts";
import { type ClientOptions, namespaceOr } from "../input/client-options.ts";
import type { RunTarget } from "../input/group-argument.ts";
import { parsePairs, parseToleration } from "../input/shape-text.ts";
import { readUserFile } from "../input/user-files.ts";
import { Refusal } from "./api-client.ts";
import { getGroup } from "./followed-run.ts";
import { followLogs } from "./logs.ts";
import { reportOutcome, waitForGroup } from "./wait.ts";

export interface RunOptions extends ClientOptions, Flags {
  readonly licenses?: string;
  readonly selector?: string;
  readonly tolerate?: readonly string[];
  readonly parsable?: boolean;
  readonly wait?: boolean;
  readonly follow?: boolean;
  readonly dryRun?: boolean;
}

/** For how long Berth is given to plan the new Job. */
const PATIENCE_MS = 5 * SECOND;
const POLL_MS = 200;
const NO_ESTIMATE = [
  "NeverFits",
  "PermanentPods",
  "NoSuchPool",
  "InvalidGroup",
  "VolumeNotReady",
  "Suspended",
  "OverBudget",
  "Unsupported",
  "NotAdmitted",
];

export async function run(
  file: string | undefined,
  words: readonly string[],
  options: RunOptions,
): Promise<void> {
  if (options.namespace !== undefined && !Namespace.safeParse(options.namespace).success)
    throw new Error(printable(`"${options.namespace}" is not the name of a namespace`));
  const request = await requestOf(file, words, options);
  if (options.dryRun) return printManifests(request, options);

  const namespace = await namespaceOr(options.namespace, options);
  const client = new KubeClient(await loadConnection(options.kubeconfig));
  // A program keeps the name that it is given, which must not come to mean a later submission.
  const wanted = options.parsable ? request.uniqueName : request.name;
  const { name, uid } = await create(client, { ...request, name: wanted }, namespace).finally(() =>
    client.close(),
  );
  const target = { namespace, name, workload: uid };
  if (name !== wanted)
    note(`There is a Job ${wanted} already, so this one is ${name}. To Berth, ${wanted} now means this one.`);
  if (!options.json) console.log(options.parsable ? name : `Submitted ${name}.`);

  const group = options.parsable
    ? undefined
    : await planned(target, { ...options, namespace }).catch((error) =>
        note(`The Job is made, but its start is not known: ${causeOf(error)}`),
      );
  if (options.json) console.log(formatJson({ namespace, name, group: group ?? null }));
  else if (group) console.log(formatStart(group, Date.now()));
  if (options.wait || options.follow)
    reportOutcome(target, await (options.follow ? followLogs : waitForGroup)(target, options));
}

function note(text: string): void {
  console.error(`berth: ${printable(text)}`);
}

async function requestOf(
  file: string | undefined,
  words: readonly string[],
  options: RunOptions,
): Promise<Request> {
  const submitter = { now: Date.now(), environment: process.env };
  const flags = {
    ...readFlags({ licences: options.licenses, ...options }, submitter),
    selector: options.selector === undefined ? undefined : parsePairs(options.selector),
    tolerations: options.tolerate?.map(parseToleration),
  };
  if (file !== undefined && file !== "-" && !existsSync(file))
    throw new Error(printable(`there is no file ${file}. To run a command, put -- before it.`));
  const reading: Reading =
    file === undefined
      ? { settings: {}, program: { kind: "command", words }, notes: [] }
      : await readUserFile(file, (text) => readJobFile(text, words, flags, submitter));
  const request = settle(reading, flags, file ?? words[0] ?? "", randomInt(...IDS));
  for (const text of reading.notes) note(text);
  return request;
}

function printManifests(request: Request, { namespace, json }: RunOptions): void {
  const items = objectsOf(request, namespace);
  // kubectl reads YAML 1.1, in which an argument such as `no` must be quoted.
  const asYaml = (item: object): string =>
    stringify(item, { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false });
  console.log(
    json ? formatJson({ apiVersion: "v1", kind: "List", items }) : items.map(asYaml).join("---\n").trimEnd(),
  );
}

/** The Job's group, once Berth has something to say of it. */
async function planned(target: RunTarget, options: ClientOptions): Promise<GroupDetail> {
  const deadline = Date.now() + PATIENCE_MS;
  for (; ; await sleep(POLL_MS)) {
    const group = await getGroup(target, options).catch((error) =>
      error instanceof Refusal && error.status === 404 ? undefined : Promise.reject(error),
    );
    const late = Date.now() > deadline;
    if (group && (late || isPlanned(group))) return group;
    if (late) throw new Error(`Berth does not list it yet. See "kubectl describe job ${target.name}".`);
  }
}

/** An estimate comes a moment after the reason for waiting, unless the reason rules one out. */
function isPlanned({ startedAt, endedAt, estimatedStart, reason }: GroupDetail): boolean {
  return Boolean(startedAt ?? endedAt ?? estimatedStart) || NO_ESTIMATE.includes(reason ?? "");
}
