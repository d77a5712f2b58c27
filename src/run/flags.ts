import { posix } from "node:path";
import { z } from "zod";
import { parseDuration, SECOND } from "../core/base/duration.ts";
import { CONDITIONS } from "../engine/ports/cluster.ts";
import { DURATION_RULE, LABEL_KEY, MOST_PODS } from "../kube/marks/mark-values.ts";
import { MOST_SPARES } from "../kube/marks/marks.ts";
import { isQuantity, parseMillis, RESOURCE_NAME } from "../kube/objects/quantity.ts";
import type { Mount, Settings, Submitter } from "./request/request.ts";
import { parseArray } from "./request/task-array.ts";
import { absolutePath, LONGEST_NAME, licences, refuse, variable, whole, within } from "./request/values.ts";
import { slurmTime } from "./slurm/formats.ts";

type Single =
  | "name"
  | "image"
  | "nodes"
  | "spares"
  | "cpus"
  | "memory"
  | "gpus"
  | "gpuResource"
  | "time"
  | "minTime"
  | "notice"
  | "requeueOnExit"
  | "array"
  | "notBefore"
  | "hold"
  | "licences"
  | "workdir"
  | "topology"
  | "priorityClass"
  | "serviceAccount"
  | "schedulerName";
type Repeated = "after" | "env" | "mount";

/** As they were typed. */
export type Flags = Readonly<
  Partial<Record<Single, string> & Record<Repeated, readonly string[]> & { preemptible: boolean }>
>;

const NAME = new RegExp(`^[a-z]([-a-z0-9]{0,${LONGEST_NAME - 2}}[a-z0-9])?$`);
const OBJECT_NAME = /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/;
const DEPENDENCY = new RegExp(String.raw`^((${CONDITIONS.join("|")}):)?[\w.-]{1,253}$`);
const RFC_3339 = z.iso.datetime({ offset: true });

export function readFlags(flags: Flags, { now, environment }: Submitter): Settings {
  const parse = <T>(key: string, text: string, read: (text: string) => T): T =>
    within(`--${key.replace(/[A-Z]/g, "-$&").toLowerCase()} ${text}`.trim(), () => read(text));
  const one = <T>(key: Single, read: (text: string) => T): T | undefined =>
    flags[key] === undefined ? undefined : parse(key, flags[key], read);
  const each = <T>(key: Repeated, read: (text: string) => T): T[] | undefined =>
    flags[key]?.map((text) => parse(key, text, read));
  const objectName = matching(OBJECT_NAME, "that is not the name of a Kubernetes object");

  return {
    name: one(
      "name",
      matching(
        NAME,
        `a name has up to ${LONGEST_NAME} small letters, digits and dashes, and begins with a letter`,
      ),
    ),
    image: one("image", matching(/^\S+$/, "that is not the name of an image")),
    nodes: one("nodes", (text) => whole(text, 1, MOST_PODS)),
    cpus: one("cpus", (text) =>
      isAmount(text) && !/[a-ln-zA-Z]/.test(text) ? text : refuse("write 4, 0.5 or 500m"),
    ),
    memory: one("memory", memory),
    gpus: one("gpus", (text) => whole(text, 0)),
    gpuResource: one("gpuResource", (text) =>
      text.includes("/") && RESOURCE_NAME.test(text) ? text : refuse("write a resource such as amd.com/gpu"),
    ),
    spares: one("spares", (text) => whole(text, 0, MOST_SPARES)),
    preemptible: flags.preemptible,
    timeMs: one("time", duration),
    minTimeMs: one("minTime", duration),
    noticeMs: one("notice", duration),
    requeueOnExit: one("requeueOnExit", (text) => text.split(",").map((code) => whole(code.trim(), 1, 255))),
    array: one("array", parseArray),
    after: each("after", dependencies)?.flat(),
    notBefore: one("notBefore", (text) => startTime(text, now)),
    // sbatch's --hold takes no value, so the script's name could be taken for one.
    hold: one(
      "hold",
      matching(
        /^h-[0-9a-f]+$/,
        "write the id that berth hold printed. To keep a job from starting, use berth suspend",
      ),
    ),
    licences: one("licences", licences),
    env: Object.fromEntries(each("env", (text) => variable(text, environment)) ?? []),
    workdir: one("workdir", absolutePath),
    mounts: each("mount", mount),
    topology: one("topology", matching(LABEL_KEY, "that is not the key of a node label")),
    priorityClass: one("priorityClass", objectName),
    serviceAccount: one("serviceAccount", objectName),
    schedulerName: one("schedulerName", objectName),
  };
}

function matching(pattern: RegExp, rule: string): (text: string) => string {
  return (text) => (pattern.test(text) ? text : refuse(rule));
}

function isAmount(text: string): boolean {
  return isQuantity(text) && parseMillis(text) !== 0n;
}

/** A bare number is mebibytes to Slurm and bytes to Kubernetes, to which `512m` is half a byte. */
function memory(text: string): string {
  return isAmount(text) && /([kMGTP]|i)$/.test(text)
    ? text
    : refuse("write it with a unit, as in 512Mi or 16Gi");
}

/** Of Slurm's forms, only those that nobody would read as another length. */
function duration(text: string): number {
  const ms = /-|:.*:/.test(text) ? slurmTime(text) : parseDuration(text);
  return ms && ms >= SECOND ? ms : refuse(`write ${DURATION_RULE}, or as 4:00:00 or 2-12`);
}

function dependencies(text: string): string[] {
  const rule = "write names, each alone or after ok:, any:, failed: or started:, as in prep,any:sweep";
  return text.split(",").map((entry) => matching(DEPENDENCY, rule)(entry.trim()));
}

function startTime(text: string, now: number): number {
  if (RFC_3339.safeParse(text).success) return Date.parse(text);
  const rule = "write a time with its offset, as in 2027-01-15T09:00:00Z, or a delay such as 2h";
  return now + (parseDuration(text) ?? refuse(rule));
}

function mount(text: string): Mount {
  const [, claim = "", path = "", mode] = /^([^:]+):([^:]+)(?::(ro|rw))?$/.exec(text) ?? [];
  if (!OBJECT_NAME.test(claim))
    refuse("write a PersistentVolumeClaim's name and a path, as in data:/data or data:/data:ro");
  return { claim, path: posix.resolve(absolutePath(path)), readOnly: mode === "ro" };
}
