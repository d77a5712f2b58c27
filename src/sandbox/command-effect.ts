import type { V1Container } from "@kubernetes/client-node";
import { sum } from "../core/base/collections.ts";
import { SECOND } from "../core/base/duration.ts";

const SLEEP = /^sleep (\d+(?:\.\d+)?)$/;
const INSTANT = /^(cd|date|echo|exit|export|false|hostname|module|printf|pwd|set|true)( [^|&]*)?$/;

/** What a container would do, if all of its commands are `sleep` or take no time. Any other runs until it is stopped. */
export function effectOf(container: Pick<V1Container, "command" | "args"> = {}): {
  runForMs: number;
  exitCode: number;
} {
  const steps = codeOf(container)
    .replace(/^[ \t]*#.*/gm, "")
    .split(/[\n;]|&&/)
    .map((step) => step.trim().replace(/^((exec|srun) )?(\S*\/)?/, ""))
    .filter(Boolean);
  const last = steps.at(-1) ?? "";
  return {
    runForMs: last ? sum(steps, durationOf) : Infinity,
    exitCode: last === "false" ? 1 : Number(/^exit (\d{1,3})$/.exec(last)?.[1] ?? 0) % 256,
  };
}

function codeOf({ command = [], args = [] }: Pick<V1Container, "command" | "args">): string {
  // `berth run` gives its own shell code a script, or else a command, as the arguments.
  const wrapped = command[1] === "-c" && command[3] === "berth";
  if (wrapped && args[0]?.includes("\n")) return args[0];
  return (wrapped ? args : [...command, ...args]).join(" ").replace(/^\S*sh -c /, "");
}

function durationOf(step: string): number {
  return INSTANT.test(step) ? 0 : Number(SLEEP.exec(step)?.[1] ?? Infinity) * SECOND;
}
