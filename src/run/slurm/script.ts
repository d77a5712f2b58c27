import { posix } from "node:path";
import type { BatchScript, Reading, Settings, Submitter } from "../request/request.ts";
import { refuse, within } from "../request/values.ts";
import { checkRepeatable, checkSteps, notesOn, spreadsTasks } from "./commands.ts";
import { directivesOf } from "./directives.ts";
import { layoutOf, type PlaceOf } from "./layout.ts";
import { type Asked, OPTIONS } from "./options.ts";
import { commandsOf } from "./shell-syntax.ts";

/** It travels as one argument of each pod. */
const MOST_BYTES = 100 * 1024;
const SHELLS = ["sh", "bash", "dash", "ash", "ksh", "zsh"];

/** Reads an sbatch script. Its text is kept, but for its line endings. */
export function readScript(
  saved: string,
  args: readonly string[],
  flags: Settings,
  submitter: Submitter,
): Reading {
  const text = saved.replace(/\r\n?/g, "\n");
  if (Buffer.byteLength(text) > MOST_BYTES)
    refuse("a script can have 100 KiB at most, so move some of it to the image or a volume");
  const lines = text.split("\n");
  checkLines(lines);
  const { asked, places, notes } = readHeader(lines, flags, submitter);
  const placeOf: PlaceOf = (key) => places.get(key) ?? "--nodes";
  const { interpreter, shell } = interpreterOf(text);
  const commands = shell ? commandsOf(text) : [];

  const { pods, tasks, variables } = layoutOf(asked, flags, spreadsTasks(commands), placeOf);
  if (pods.nodes > 1) {
    const place = flags.nodes ? "--nodes" : placeOf(asked.nodes ? "nodes" : "tasks");
    if (!shell) refuse(`${place}: a script of several nodes must be for sh or bash`);
    checkRepeatable(commands, place);
  }
  checkSteps(commands, pods.nodes, tasks);

  const { title, signal = { name: "TERM", shellOnly: false } } = asked;
  if (["INT", "QUIT"].includes(signal.name) && shell !== "bash")
    refuse(`${placeOf("signal")}: only a bash script can be sent ${signal.name}`);
  const program: BatchScript = { kind: "script", text, interpreter, shell, args, signal, tasks, variables };
  return {
    settings: { ...asked, ...pods },
    program,
    title,
    places,
    notes: [...notes, ...notesOn(commands, pods.nodes)],
  };
}

function checkLines(lines: readonly string[]): void {
  const hasOwn = lines.some((line) => line.startsWith("#SBATCH"));
  for (const [i, line] of lines.entries()) {
    if (line.includes("\uFFFD") && !/^\s*#(?!SBATCH)/.test(line))
      refuse(`line ${i + 1}: it is not UTF-8 text`);
    const foreign = /^#\s?(PBS|BSUB|\$|flux:)\s+-/i.exec(line)?.[1];
    if (foreign && !hasOwn) refuse(`line ${i + 1}: Berth reads #SBATCH directives, and not #${foreign}`);
  }
}

/** Of two directives that ask for the same thing, the later counts. */
function readHeader(
  lines: readonly string[],
  flags: Settings,
  submitter: Submitter,
): { asked: Asked; places: Map<string, string>; notes: string[] } {
  const { directives, inert } = directivesOf(lines);
  const asked: Asked = {};
  const places = new Map<string, string>();
  const ignored: string[] = [];
  for (const { line, name, value } of directives) {
    const place = `line ${line}: --${name}${value && `=${value}`}`;
    const meaning = within(place, () => OPTIONS[name](value, { ...submitter, flags }));
    if (!meaning) ignored.push(`--${name} (line ${line})`);
    for (const key of Object.keys(meaning ?? {})) places.set(key, place);
    Object.assign(asked, meaning);
  }
  const notes = [
    ignored.length > 0 && `Ignored: ${ignored.join(", ")}.`,
    inert.length > 0 &&
      `Line ${inert[0]}: as with sbatch, #SBATCH is only a comment when it is indented or comes after a command.`,
    asked.noRequeue && "Even with --no-requeue, the job starts again if it is preempted.",
  ];
  return {
    asked,
    places,
    notes: notes.filter((note) => typeof note === "string"),
  };
}

function interpreterOf(text: string): Pick<BatchScript, "interpreter" | "shell"> {
  const line = /^\s*#\s?!\s*(\/[^\n#]*)/.exec(text)?.[1] ?? "bash";
  // A lone dash ends the options, and more are to be added.
  const interpreter = line.split(/\s+/).filter((word) => !/^-{0,2}$/.test(word));
  const name = interpreter.map((word) => posix.basename(word)).find((word) => !/^(env$|-)/.test(word));
  return { interpreter, shell: SHELLS.find((shell) => shell === name) };
}
