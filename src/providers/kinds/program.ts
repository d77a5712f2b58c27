import { spawn } from "node:child_process";
import { basename } from "node:path";
import { SECOND } from "../../core/base/duration.ts";
import { Problem } from "../../http/problem.ts";

/** Room for some 100,000 checkouts. */
const MOST_OUTPUT_BYTES = 16 * 1024 * 1024;

export interface Outcome {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a program without a shell. Any exit code is an outcome; a run that was cut short is a `Problem`. */
export function runProgram(
  [program, ...args]: readonly [string, ...string[]],
  timeoutMs: number,
  variables: Readonly<Record<string, string>> = {},
): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, {
      env: { ...process.env, BERTH_DATABASE_URL: undefined, ...variables },
      stdio: ["ignore", "pipe", "pipe"],
      // A process group of its own, so that what a script has started can be ended with it.
      detached: true,
    });
    const fail = (what: string): void => {
      clearTimeout(timer);
      child.stdout.destroy();
      child.stderr.destroy();
      if (child.pid !== undefined) killGroup(child.pid);
      reject(new Problem(502, `${basename(program)} ${what}`));
    };
    const timer = setTimeout(fail, timeoutMs, `did not finish within ${timeoutMs / SECOND}s`);

    const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
    let bytes = 0;
    for (const name of ["stdout", "stderr"] as const) {
      child[name].on("data", (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes > MOST_OUTPUT_BYTES) fail(`printed more than ${MOST_OUTPUT_BYTES / 1024 ** 2} MiB`);
        else output[name].push(chunk);
      });
    }
    child.on("error", ({ code }: NodeJS.ErrnoException) => fail(`cannot be run (${code})`));
    child.on("close", (code, signal) => {
      if (code === null) return fail(`was ended by ${signal}`);
      clearTimeout(timer);
      resolve({ code, stdout: decode(output.stdout), stderr: decode(output.stderr) });
    });
  });
}

function decode(chunks: readonly Buffer[]): string {
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch {
    // All of it has ended already.
  }
}
