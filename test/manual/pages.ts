import { existsSync, readdirSync } from "node:fs";

const FOLDERS = ["docs/users", "docs/operators", "docs/reference"];

/** The pages whose examples are run. */
export function manualPages(): string[] {
  const inFolders = FOLDERS.filter((folder) => existsSync(folder)).flatMap((folder) =>
    readdirSync(folder).map((name) => `${folder}/${name}`),
  );
  return ["README.md", "docs/start.md", ...inFolders].filter(
    (path) => path.endsWith(".md") && existsSync(path),
  );
}

export interface Block {
  readonly language: string;
  /** The index of its first line in the page. */
  readonly start: number;
  readonly indent: string;
  readonly lines: readonly string[];
  /** The words of a comment just before it, such as `config` or `file: job.yaml`. */
  readonly note: string | undefined;
}

export function blocksIn(page: string): Block[] {
  const blocks = page.matchAll(/^(?: *<!-- (.*) -->\n+)?( *)(`{3,})(\w*).*\n([\s\S]*?)^ *\3$/dgm);
  return Array.from(blocks, (match) => {
    const [, note, indent = "", , language = "", body = ""] = match;
    const start = page.slice(0, match.indices![5]![0]).split("\n").length - 1;
    const lines = body.split("\n").slice(0, -1);
    return { language, start, indent, note, lines: lines.map((line) => line.slice(indent.length)) };
  });
}

/** One command of a console block. */
export interface Step {
  readonly command: string;
  readonly output: readonly string[];
  /** The index in the page of the line after the command. */
  readonly outputAt: number;
}

export function stepsIn({ lines, start }: Block): Step[] {
  if (!lines[0]?.startsWith("$ ")) throw new Error('a console block must begin with "$ " and a command');
  const steps: Step[] = [];
  for (let at = 0; at < lines.length; ) {
    let command = lines[at++]!.slice(2);
    while (at < lines.length && isUnfinished(command)) command += `\n${lines[at++]}`;
    const from = at;
    while (at < lines.length && !lines[at]!.startsWith("$ ")) at++;
    steps.push({ command, output: linesOf(lines.slice(from, at).join("\n")), outputAt: start + from });
  }
  return steps;
}

/** Without the blank ones at the end. */
export function linesOf(text: string): string[] {
  return text.trim() ? text.trimEnd().split(/[ \t]*\r?\n/) : [];
}

function isUnfinished(command: string): boolean {
  const delimiter = /(?<!<)<<-?\s*['"]?(\w+)/.exec(command)?.[1];
  if (delimiter) return !command.endsWith(`\n${delimiter}`);
  const unquoted = command.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"|\s#.*/g, "_");
  return /['"]|(\\|\||&&)$/.test(unquoted);
}
