import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** As in a container of 1 GiB. With no limit, V8 lets the heap grow to four times what is live. */
const HEAP_MIB = 768;

export interface Options {
  /** The length of a benchmark that runs for a set time. */
  readonly seconds: number;
}

/** Gives its lines as they are measured. */
export type Benchmark = (rounds: number, options: Options) => AsyncGenerator<string>;

export function percentile(values: readonly number[], part: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(part * values.length))]!;
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function percent(part: number, digits = 1): string {
  return `${(100 * part).toFixed(digits)}%`;
}

export function seedsOf(rounds: number): number[] {
  return Array.from({ length: rounds }, (_, i) => i + 1);
}

export function traceFile(name: string): string {
  const folder = process.env.BERTH_TRACES;
  if (!folder) throw new Error(`set BERTH_TRACES to a folder that holds ${name}`);
  return join(folder, name);
}

/** The median and the range. */
export function spread(values: readonly number[], digits = 0): string {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return `${median(values).toFixed(digits)} (${least.toFixed(digits)} to ${most.toFixed(digits)})`;
}

export function against(target: string, met: boolean): string {
  return `[target ${target}: ${met ? "met" : "MISSED"}]`;
}

export function sibling(name: string): string {
  return fileURLToPath(new URL(`${name}.js`, import.meta.url));
}

/** Runs Node on a script that prints JSON, so that no run warms up or weighs on another. */
export async function measureApart<T>(...args: string[]): Promise<T> {
  const { stdout } = await promisify(execFile)(process.execPath, [
    `--max-old-space-size=${HEAP_MIB}`,
    ...args,
  ]);
  return JSON.parse(stdout);
}
