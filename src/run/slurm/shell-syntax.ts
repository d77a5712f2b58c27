import { refuse } from "../request/values.ts";

// Enough of the shell's syntax to tell which commands a script has. Nothing is expanded, and nothing is rewritten.

export interface ShellCommand {
  readonly line: number;
  /** Without their quotes, and with expansions as they were written. Redirections are left out. */
  readonly words: string[];
  /** The names of the variables that this shell expands in it. */
  readonly variables: string[];
  /** The commands in its `$(…)` and backticks. */
  readonly inner: ShellCommand[];
  /** It sends output to a file. */
  writes: boolean;
  /** It is within a condition, a loop or a function. */
  enclosed: boolean;
}

const DEEPEST = 50;
const OPENERS = ["if", "while", "until", "for", "case", "{"];
const CLOSERS = ["fi", "done", "esac", "}"];
/** After each of these, the next word begins a command. */
const KEYWORDS = ["if", "while", "until", "{", "then", "elif", "else", "do", "!", ...CLOSERS];

export function commandsOf(text: string): ShellCommand[] {
  return new Scanner(text).list();
}

/** With those in substitutions, however deep. */
export function withInner(commands: readonly ShellCommand[]): ShellCommand[] {
  return commands.flatMap((command) => [command, ...withInner(command.inner)]);
}

class Scanner {
  readonly #text: string;
  #at = 0;
  #line = 1;
  #nesting = 0;
  /** The words that end the here-documents which begin on the next line. */
  #documents: string[] = [];

  constructor(text: string) {
    this.#text = text;
  }

  /** Reads commands up to the closer of a substitution, or else to the end. */
  list(closer?: string): ShellCommand[] {
    if (++this.#nesting > DEEPEST) refuse(`line ${this.#line}: it is nested over ${DEEPEST} deep`);
    const commands: ShellCommand[] = [];
    let [blocks, brackets] = [0, 0];
    while (this.#at < this.#text.length) {
      if (this.#take(/[ \t;&|]+|\\\n|#.*|(function\s+[\w-]+(\s*\(\))?|[\w-]+\s*\(\))/y)) continue;
      if (this.#take(/\n/y)) this.#skipDocuments();
      else if (this.#take(/\(/y)) brackets++;
      else if (brackets === 0 && this.#text[this.#at] === closer) break;
      else if (this.#take(/\)/y)) brackets = Math.max(0, brackets - 1);
      else {
        const command = this.#command(closer);
        const [first = ""] = command.words;
        blocks += Number(OPENERS.includes(first)) - Number(CLOSERS.includes(first));
        command.enclosed = blocks > 0;
        if (KEYWORDS.includes(first)) command.words.shift();
        if (command.words.length > 0 || command.writes) commands.push(command);
      }
    }
    this.#nesting--;
    this.#at++;
    return commands;
  }

  #command(closer: string | undefined): ShellCommand {
    const command: ShellCommand = {
      line: this.#line,
      words: [],
      variables: [],
      inner: [],
      writes: false,
      enclosed: false,
    };
    const start = this.#at;
    for (;;) {
      const operator = this.#take(/(\d*(<<<|<<-?|[<>]&|>[>|]?|<)(?!\()|&>>?)[ \t]*/y)?.trim();
      const from = this.#at;
      const word = this.#word(command, closer);
      if (operator === "<<" || operator === "<<-") this.#documents.push(word);
      else if (operator) command.writes ||= />[>|]?$/.test(operator) && !word.startsWith("/dev/");
      else if (this.#at > from) command.words.push(word);
      else break;
      const [first = "", ...rest] = command.words;
      if (KEYWORDS.includes(first) && !CLOSERS.includes(first)) break;
      // Within [[ ]], these join tests and not commands.
      this.#take(first === "[[" && !rest.includes("]]") ? /([ \t&|()<>]|\\?\n)+/y : /([ \t]|\\\n)+/y);
      if (this.#text[this.#at] === "#") break;
    }
    if (this.#at === start) this.#at++;
    return command;
  }

  #word(command: ShellCommand, closer: string | undefined): string {
    let word = "";
    let quoted = false;
    for (;;) {
      const from = this.#at;
      const char = this.#text[from];
      if (char === undefined || (char === closer && !quoted)) return word;
      if (this.#take(/"/y)) quoted = !quoted;
      else if (this.#take(/\\.?/sy)) word += this.#text.slice(from + 1, this.#at).replace("\n", "");
      else if (!quoted && this.#take(/'[^']*'?/y)) word += this.#text.slice(from + 1, this.#at - 1);
      else if (this.#expansion(command, quoted)) word += this.#text.slice(from, this.#at);
      else if (!quoted && /[ \t\n;&|()<>]/.test(char)) return word;
      else word += this.#take(/./sy);
    }
  }

  #expansion(command: ShellCommand, quoted: boolean): boolean {
    const arithmetic = this.#take(/\$\(\(([^()]|\([^()]*\))*\)\)/y);
    const parameter = arithmetic ?? this.#take(/\$(\w+|\$|\{[^{}`(]*\})/y);
    if (parameter) command.variables.push(...(parameter.slice(1).match(/\w+|^\$$/g) ?? []));
    else if (this.#take(/`/y)) command.inner.push(...this.list("`"));
    else if (this.#take(quoted ? /\$\(/y : /[$<>]\(/y)) command.inner.push(...this.list(")"));
    else if (!quoted && this.#take(/=\(/y)) this.#elements(command);
    else return !quoted && this.#take(/\$'(\\.|[^'\\])*'/y) !== undefined;
    return true;
  }

  /** The elements of an array read like commands, but only their expansions are run. */
  #elements(command: ShellCommand): void {
    for (const { variables, inner } of this.list(")")) {
      command.variables.push(...variables);
      command.inner.push(...inner);
    }
  }

  #skipDocuments(): void {
    for (const end of this.#documents.splice(0)) {
      let line: string | undefined;
      do line = this.#take(/[^\n]*\n|[^\n]+/y);
      while (line !== undefined && line.trim() !== end);
    }
  }

  /** Moves past what a sticky pattern matches here, and returns that. */
  #take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const [match] = pattern.exec(this.#text) ?? [];
    if (!match) return undefined;
    this.#at += match.length;
    this.#line += match.split("\n").length - 1;
    return match;
  }
}
