import { type ChildProcess, spawn } from "node:child_process";
import { resolve } from "node:path";
import { waitFor } from "./wait-for.ts";

/** Which Berth to run, and how. */
export interface Build {
  /** The checkout that it was built in. By default the present folder, since the benchmarks run a compiled copy of this file. */
  readonly folder?: string;
  readonly nodeFlags?: readonly string[];
}

export interface Exit {
  /** Null if a signal ended it. */
  readonly code: number | null;
  readonly output: string;
}

/** One run of the built `berth`, as a user starts it. */
export class Command {
  /** Its stdout and stderr so far. */
  output = "";
  running = true;
  readonly exited: Promise<Exit>;
  readonly #child: ChildProcess;

  /** @param under a command that runs it, such as a tracer */
  constructor(
    args: readonly string[],
    env: NodeJS.ProcessEnv = {},
    under: readonly string[] = [],
    { folder = ".", nodeFlags = [] }: Build = {},
  ) {
    // The developer's own KUBECONFIG and BERTH_* settings must not reach it.
    const { PATH, HOME, TMPDIR, XDG_CACHE_HOME } = process.env;
    const inherited = { PATH, HOME, TMPDIR, XDG_CACHE_HOME };
    const [program, ...rest] = [
      ...under,
      process.execPath,
      ...nodeFlags,
      resolve(folder, "dist/cli/main.js"),
      ...args,
    ];
    this.#child = spawn(program!, rest, { env: { ...inherited, ...env } });
    for (const stream of [this.#child.stdout!, this.#child.stderr!]) {
      stream.setEncoding("utf8").on("data", (text) => {
        this.output += text;
      });
    }
    this.exited = new Promise((resolve) => {
      this.#child.on("close", (code) => {
        this.running = false;
        resolve({ code, output: this.output });
      });
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Waits until it has printed something like this, and returns the match. */
  async said(pattern: RegExp, timeoutMs = 60_000): Promise<RegExpExecArray> {
    await waitFor(`berth to say ${pattern}`, () => this.output, {
      until: (output) => pattern.test(output) || !this.running,
      timeoutMs,
    });
    const match = pattern.exec(this.output);
    if (!match) throw new Error(`berth ended without saying ${pattern}:\n${this.output}`);
    return match;
  }

  /** It stops running, but its connections stay open. */
  freeze(): void {
    this.#child.kill("SIGSTOP");
  }

  /** For one that does not end it, such as SIGCONT after a `freeze`. */
  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<Exit> {
    this.#child.kill(signal);
    return this.exited;
  }
}
