import { execFileSync } from "node:child_process";

/** The running processes whose command line mentions `text`. */
export function processesMentioning(text: string): { pid: number; command: string }[] {
  return execFileSync("ps", ["-A", "-ww", "-o", "pid=,args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(text))
    .map((line) => ({ pid: Number.parseInt(line, 10), command: line.replace(/^\s*\d+\s+/, "") }));
}
