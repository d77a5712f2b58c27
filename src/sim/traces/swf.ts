import { nodeOf } from "../job.ts";
import type { Workload } from "../workload.ts";
import { JobList } from "./job-list.ts";
import { MOST } from "./limits.ts";
import { type Kind, quote, readValue, SECONDS, whole } from "./values.ts";

const FIELD_COUNT = 18;

/** Numbered from 1, as the format's definition does. */
const FIELDS = {
  "job number": 1,
  "submit time": 2,
  "run time": 4,
  "allocated processors": 5,
  "requested processors": 8,
  "requested time": 9,
  status: 11,
  user: 12,
} as const;

const UNKNOWN = -1;
const CANCELLED = 5;
/** The stretches of a checkpointed job, which has a row for the whole as well. */
const PARTS: readonly (number | undefined)[] = [2, 3, 4];

const COUNT = whole(0, 2 ** 32);
const PROCESSOR = 1000;

export interface SwfOptions {
  /** The size of the machine, in place of the header's. */
  readonly processors?: number;
  /** The jobs are to run on other nodes, so each is a gang with a pod for each of its processors. */
  readonly asGangs?: boolean;
}

/**
 * Reads a log in the Standard Workload Format, in which each user becomes a namespace. A log tells no processor
 * from another, so the machine is one node and a job one pod, and a wide job costs no more to replay than a narrow one.
 */
export function readSwf(lines: readonly string[], { processors, asGangs }: SwfOptions = {}): Workload {
  const machine = processors ?? machineSize(lines);
  const list = new JobList();
  for (const [index, line] of lines.entries()) {
    const text = line.replace(/;.*/s, "").trim();
    if (text === "") continue;
    const field = fieldsOf(text, index + 1);
    const submitAt = field("submit time", SECONDS);
    const runMs = field("run time", SECONDS);
    const size = field("requested processors", COUNT) || field("allocated processors", COUNT);
    const status = field("status", COUNT);

    if (status === CANCELLED && !runMs) list.leaveOut("cancelled before it started");
    else if (PARTS.includes(status)) list.leaveOut("part of a checkpointed job");
    else if (submitAt === undefined) list.leaveOut("no submit time");
    else if (runMs === undefined) list.leaveOut("no run time");
    else if (!size) list.leaveOut("no size");
    else if (size > machine) list.leaveOut("wider than the machine");
    else {
      const name = `job-${field("job number", COUNT) ?? 0}`;
      const namespace = `user-${field("user", COUNT) ?? "unknown"}`;
      const limitMs = field("requested time", SECONDS) || undefined;
      const pods = asGangs ? size : 1;
      list.add({
        name,
        namespace,
        submitAt,
        runMs,
        limitMs,
        pods,
        requests: { cpu: (size / pods) * PROCESSOR },
      });
    }
  }
  return {
    ...list.on([nodeOf("machine", { cpu: machine * PROCESSOR, pods: machine })]),
    processors: machine,
  };
}

function fieldsOf(text: string, line: number) {
  const fields = text.split(/\s+/, FIELD_COUNT);
  if (fields.length < FIELD_COUNT)
    throw new Error(`line ${line}: a job has ${FIELD_COUNT} fields, but ${quote(text)} has ${fields.length}`);
  return (name: keyof typeof FIELDS, kind: Kind<number>): number | undefined => {
    const value = fields[FIELDS[name] - 1]!;
    if (Number(value) === UNKNOWN) return undefined;
    return readValue(line, `field ${FIELDS[name]} (${name})`, value, kind);
  };
}

function machineSize(lines: readonly string[]): number {
  for (const key of ["MaxProcs", "MaxNodes"]) {
    const header = new RegExp(String.raw`^\s*;\s*${key}\s*:\s*(?!-1)(\S+)`, "i");
    for (const [index, line] of lines.entries()) {
      const size = header.exec(line)?.[1];
      if (size !== undefined) return readValue(index + 1, key, size, whole(1, MOST.nodes));
    }
  }
  throw new Error('no header such as "; MaxProcs: 128" gives the size of the machine. Pass --processors N');
}
