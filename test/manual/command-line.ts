import { type Command, CommanderError } from "commander";
import { berthProgram } from "../../src/cli/program.ts";

const TOKEN = /#.*|\d?[<>]+&?\s*[^\s;|&()]*|[\n;|&()]|(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;|&()<>'"\\])+/g;
const HERE_DOCUMENT = /(<<-?\s*['"]?(\w+).*\n)[\s\S]*?^\2$/gm;
const SUBSTITUTION = /\$\(([^()]*)\)/g;
const BEFORE_A_PROGRAM = /^(\w+=.*|npx|sudo|exec|time|if|then|else|do|while|until|!)$/s;
/** What stands for a value that the reader or the shell fills in. */
const PLACEHOLDER = /'([A-Z_]+|[^']*[$…][^']*)' is invalid/;

/** The simple commands of a script, each as its words. */
export function commandsIn(script: string): string[][] {
  const text = script.replace(HERE_DOCUMENT, "$1").replaceAll("\\\n", " ");
  const commands: string[][] = [[]];
  for (const [token] of text.replace(SUBSTITUTION, "$$_").matchAll(TOKEN)) {
    const words = commands.at(-1)!;
    if (/^[\n;|&()]$/.test(token)) commands.push([]);
    else if (!/^(#|\d?[<>])/.test(token) && (words.length > 0 || !BEFORE_A_PROGRAM.test(token)))
      words.push(token.replace(/\\(.)|'([^']*)'|"((?:\\.|[^"\\])*)"/g, "$1$2$3"));
  }
  const inner = [...text.matchAll(SUBSTITUTION)].flatMap(([, command]) => commandsIn(command!));
  return [...inner, ...commands]
    .map((words) => (words[0] === "kubectl" && words[1] === "berth" ? words.slice(1) : words))
    .filter((words) => words.length > 0);
}

/** Throws what `berth` would say of these arguments, and runs nothing. */
export function checkArguments(args: readonly string[]): void {
  const parsed = new Error("parsed");
  const silence = (command: Command): void => {
    command.exitOverride().configureOutput({ writeOut() {}, writeErr() {} });
    command.commands.forEach(silence);
  };
  const program = berthProgram().hook("preAction", () => {
    throw parsed;
  });
  silence(program);
  try {
    program.parse(args, { from: "user" });
  } catch (error) {
    if (error === parsed) return;
    if (error instanceof CommanderError && (error.exitCode === 0 || PLACEHOLDER.test(error.message))) return;
    throw new Error(`berth ${args.join(" ")}: ${(error as Error).message}`);
  }
}

const READING = [
  /^berth (queue|describe|history|usage|nodes|capacity|pools|doctor|jobs|clusters (list|show))\b(?!.* --cancel)/,
  /^berth (hold|maintenance)( --list)?( --json)?$/,
  /^kubectl (-n \S+ )?(get|describe|events|auth can-i)\b/,
  /^curl (?!(.* )?(-[a-zA-Z]*[XdT]|--(request|data|json)))/,
  /^(cat|column|cut|echo|grep|head|jq|sed|sort|tail|wc)\b/,
];

/** Whether running it again does no harm. */
export function onlyReads(script: string): boolean {
  if (/>>|\bsed -i/.test(script)) return false;
  return commandsIn(script).every((words) => READING.some((pattern) => pattern.test(words.join(" "))));
}

/** Where a `berth` command that serves would listen, if it is not told. */
export function usualAddress([program, name]: readonly string[]): string | undefined {
  const command = berthProgram().commands.find((it) => program === "berth" && it.name() === name);
  return command?.options.find(({ long }) => long === "--listen")?.defaultValueDescription;
}
