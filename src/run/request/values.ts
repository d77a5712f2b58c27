import { MOST_UNITS, POOL_NAME } from "../../kube/marks/pool-names.ts";
import { parseMillis } from "../../kube/objects/quantity.ts";

// Values that flags and files share. Each parser throws the end of a sentence, to which `within` gives a beginning.

/** A pod's host name is the Job's with up to `-99999` added, and may have 63 characters. */
export const LONGEST_NAME = 57;
export const MOST_PER_POD = 1_000_000;

/** Puts a place, such as a flag or a line, before any error. */
export function within<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new Error(`${place}: ${(error as Error).message}`);
  }
}

export function refuse(why: string): never {
  throw new Error(why);
}

export function whole(text: string, least = 1, most = MOST_PER_POD): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  return refuse(`"${text}" is not a whole number from ${least} to ${most.toLocaleString("en")}`);
}

/** Of a quantity such as `0.5` or `1500m`, rounded up. */
export function wholeCores(cpus: string): number {
  return Math.ceil(Number(parseMillis(cpus)) / 1000);
}

/** Reads `matlab:2,ansys`, as Slurm writes it, or `matlab=2,ansys=1`. A pool stands for its server, so `@server` is dropped. */
export function licences(text: string): Record<string, number> {
  const counts = new Map<string, number>();
  for (const entry of text.split(",")) {
    const [, type = "", count = "1"] = /^([^@:=]+)(?:@[\w.-]+)?(?:[:=](.*))?$/.exec(entry.trim()) ?? [];
    if (!POOL_NAME.test(type)) refuse("write the types of pools with their counts, as in matlab:2,ansys");
    counts.set(type, (counts.get(type) ?? 0) + whole(count, 1, MOST_UNITS));
  }
  return Object.fromEntries(counts);
}

/** Reads `NAME=VALUE`, or a `NAME` whose value is the submitter's. */
export function variable(text: string, environment: NodeJS.ProcessEnv): [name: string, value: string] {
  const [, name, stated] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(text) ?? [];
  if (!name) refuse("write NAME=VALUE, or the NAME of one of your own variables");
  return [name, stated ?? environment[name] ?? refuse(`${name} is not set in your environment`)];
}

export function absolutePath(text: string): string {
  return text.startsWith("/") ? text : refuse("the path is in the container, so it must begin with /");
}

const CONDITIONS = new Map([
  ["afterok", ""],
  ["afterany", "any:"],
  ["afternotok", "failed:"],
  ["after", "started:"],
]);

/** An entry of `berth.dev/after`, for a kind of dependency that Slurm and Flux share. */
export function dependency(kind: string, name: string): string {
  const condition = CONDITIONS.get(kind);
  if (condition === undefined) refuse(`Berth has afterok, afterany, afternotok and after, but not ${kind}`);
  if (!/^[a-z][-.a-z0-9]*$/.test(name)) refuse(`"${name}" is not a job's name, as berth run prints it`);
  return condition + name;
}
