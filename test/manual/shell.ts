import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { waitFor } from "../support/wait-for.ts";

export interface Result {
  readonly code: number;
  /** Both stdout and stderr. */
  readonly output: string;
}

/** One bash, which keeps its variables and its folder from command to command. */
export class Shell {
  readonly #bash: ChildProcessWithoutNullStreams;
  readonly #exited: Promise<unknown>;
  #output = "";

  constructor(cwd: string, env: NodeJS.ProcessEnv) {
    // It leads a process group, which ends with its input, so nothing that a page starts can outlive the runner.
    this.#bash = spawn("bash", ["--norc"], { cwd, env, detached: true });
    this.#exited = once(this.#bash, "exit");
    this.#bash.stdout.setEncoding("utf8").on("data", (text) => {
      this.#output += text;
    });
    this.#bash.stdin.write("exec 2>&1; set -o pipefail; trap 'kill -KILL 0' EXIT\n");
  }

  async run(command: string): Promise<Result> {
    const marker = randomUUID();
    this.#output = "";
    this.#bash.stdin.write(`eval '${command.replaceAll("'", "'\\''")}' </dev/null; echo "${marker} $?"\n`);
    const ended = new RegExp(`^([^]*)${marker} (\\d+)\n`);
    const text = await waitFor("the command to end", () => this.#output, {
      until: (output) => ended.test(output),
      timeoutMs: 60_000,
      pollMs: 10,
    });
    const [, output = "", code] = ended.exec(text)!;
    // A writer to `head` ends with SIGPIPE.
    return { output, code: code === "141" ? 0 : Number(code) };
  }

  async close(): Promise<void> {
    if (this.#bash.exitCode === null && !this.#bash.signalCode) process.kill(-this.#bash.pid!, "SIGKILL");
    await this.#exited;
  }
}
