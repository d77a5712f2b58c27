import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { waitFor } from "../support/wait-for.ts";
import type { Aliases } from "./aliases.ts";
import { commandsIn, onlyReads, usualAddress } from "./command-line.ts";
import { idsIn, match } from "./outputs.ts";
import { linesOf, type Step } from "./pages.ts";
import type { Shell } from "./shell.ts";

/** The Job controller gathers changes for a second. */
const STEADY_MS = 1_500;
const MISTYPED = /unknown (option|command|flag|shorthand flag)|command not found/;

interface Output {
  readonly code: number;
  readonly lines: string[];
}

export interface TerminalOptions {
  /** Takes an output that differs from the page's, and does not fail. */
  readonly write?: boolean;
  /** For how long a command that only reads is repeated. */
  readonly patienceMs?: number;
}

/** Runs a page's commands, and compares their outputs with the page. */
export class Terminal {
  readonly #shell: Shell;
  readonly #aliases: Aliases;
  readonly #log: string;
  readonly #options: TerminalOptions;

  constructor(shell: Shell, aliases: Aliases, home: string, options: TerminalOptions) {
    this.#shell = shell;
    this.#aliases = aliases;
    this.#log = join(home, "background.log");
    this.#options = options;
  }

  /** Returns the lines that the page should show. */
  async run({ command, output: shown }: Step): Promise<readonly string[]> {
    const inBackground = /^(.*[^&])&\s*(#.*)?$/s.exec(command)?.[1];
    const { code, lines } = await (inBackground ? this.#start(inBackground) : this.#read(command, shown));
    const ids = match(shown, lines);
    const fail = (what: string) => new Error(`$ ${command}\n${what}:\n${lines.join("\n")}`);
    if (!ids && !this.#options.write) throw fail(`The page shows:\n${shown.join("\n")}\nBut it printed`);
    const showsWhy = (ids ? shown : lines).some((line) => /\w/.test(line));
    if (code !== 0 && (!showsWhy || MISTYPED.test(lines.join("\n")))) throw fail(`It exited with ${code}`);
    if (code !== 0 && !ids) console.warn(fail(`It exited with ${code}, and the page now shows`).message);

    if (ids) this.#aliases.learnIds(idsIn(shown), ids);
    else {
      // Later commands may name the old output's ids, so the new output keeps them.
      const [old, fresh] = [shown, lines].map((some) => [...new Set(idsIn(some))]);
      const unknown = fresh!.filter((id) => this.#aliases.withShownIds(id) === id);
      const unused = old!.filter((id) => this.#aliases.toReal(id) === id);
      if (unused.map((id) => id.length).join() === unknown.map((id) => id.length).join())
        this.#aliases.learnIds(unused, unknown);
    }
    return ids ? shown : lines.map((line) => this.#aliases.withShownIds(line));
  }

  async #read(command: string, shown: readonly string[]): Promise<Output> {
    const { write, patienceMs = 20_000 } = this.#options;
    const deadline = Date.now() + patienceMs;
    let output = await this.#once(command);
    let steadySince = Date.now();
    while (onlyReads(command) && Date.now() < deadline) {
      const isUnwritten = write && shown.length === 0;
      if (match(shown, output.lines) && !isUnwritten) break;
      if (write && Date.now() - steadySince > STEADY_MS) break;
      const before = output;
      output = await this.#once(command, write ? 0.7 : 0.2);
      if (!match(before.lines, output.lines)) steadySince = Date.now();
    }
    return output;
  }

  async #once(command: string, afterSeconds = 0): Promise<Output> {
    const pause = afterSeconds ? `sleep ${afterSeconds}; ` : "";
    const { code, output } = await this.#shell.run(pause + this.#aliases.toReal(command));
    return { code, lines: linesOf(this.#aliases.withShownPorts(output)) };
  }

  async #start(command: string): Promise<Output> {
    const stated = /--listen[= ](\S+)/.exec(command)?.[1];
    const address = stated ?? usualAddress(commandsIn(command).at(-1) ?? []);
    if (address && !/^(127\.0\.0\.1|localhost):/.test(address)) throw new Error(`${address} is not loopback`);
    const flag = address && !stated ? `--listen ${address}` : "";
    const output = await this.#once(`${command} ${flag} >>${this.#log} 2>&1 &`);
    if (address) {
      const port = Number(this.#aliases.toReal(address).split(":")[1]);
      const hasEnded = async () => (await this.#shell.run("kill -0 $!")).code !== 0;
      await waitFor(`${command} to listen`, async () => (await listens(port)) || hasEnded());
      if (await hasEnded()) throw new Error(`$ ${command}\nIt ended at once.`);
    }
    return output;
  }

  /** What the commands in the background have printed last. */
  async backgroundLog(): Promise<string> {
    return (await readFile(this.#log, "utf8").catch(() => "")).slice(-2_000);
  }
}

function listens(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(!!socket.destroy()));
    socket.on("error", () => resolve(false));
  });
}
