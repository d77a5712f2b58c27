import { Argument, Command, type Option } from "commander";
import { SECOND } from "../../core/base/duration.ts";
import { type ClientOptions, namespaceOr } from "../input/client-options.ts";

/** A shell is frozen while it waits. */
const PATIENCE_MS = 3 * SECOND;
/** Names come from other people's pods, and are offered only if a shell gives no meaning to any of their characters. */
const PLAIN = /^[\w./-]+$/;
/** These have nothing to do with a group that is over. */
const FOR_LIVE_GROUPS = ["cancel", "extend", "suspend", "resume", "top"];

const SCRIPTS: Record<string, string> = {
  bash: `_berth() {
  COMPREPLY=($(berth __complete -- "\${COMP_LINE:0:COMP_POINT}" 2>/dev/null))
}
complete -o default -F _berth berth`,
  zsh: `#compdef berth
_berth() {
  local -a found
  found=($(berth __complete -- "\${words[1,CURRENT]}" 2>/dev/null))
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _berth ]]; then _berth; else compdef _berth berth; fi`,
};

export function completionCommand(): Command {
  return new Command("completion")
    .description("print a script that completes commands, flags and groups' names")
    .addArgument(
      new Argument("<shell>", "the shell that is to read the script").choices(Object.keys(SCRIPTS)),
    )
    .addHelpText(
      "after",
      "\nIn ~/.bashrc:  source <(berth completion bash)\nIn ~/.zshrc:   source <(berth completion zsh)",
    )
    .action((shell: string) => console.log(SCRIPTS[shell]));
}

/** What those scripts call, with the line up to the cursor. */
export function completeCommand(program: Command): Command {
  return new Command("__complete").argument("<line>").action(async (line: string) => {
    setTimeout(() => process.exit(), PATIENCE_MS).unref();
    console.log((await complete(program, line)).join("\n"));
  });
}

export async function complete(program: Command, line: string): Promise<string[]> {
  const [, ...words] = line.trimStart().split(/\s+/);
  const begun = words.pop() ?? "";
  const offers = await offersAfter(program, words, begun).catch(() => []);
  return [...new Set(offers)].filter((offer) => offer.startsWith(begun) && PLAIN.test(offer)).sort();
}

async function offersAfter(
  command: Command,
  words: readonly string[],
  begun: string,
): Promise<readonly string[]> {
  const inner = command.commands.find((it) => it.name() === words[0]);
  if (inner) return offersAfter(inner, words.slice(1), begun);
  if (words.includes("--")) return [];
  const help = command.createHelp();
  const awaiting = command.options.find((option) => option.required && isFlagOf(option, words.at(-1)));
  if (awaiting) return awaiting.argChoices ?? [];
  if (begun.startsWith("-")) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  const [argument] = command.registeredArguments;
  if (argument?.name() === "group") return groupNames(command, words, begun);
  return argument?.argChoices ?? help.visibleCommands(command).map((it) => it.name());
}

function isFlagOf({ long, short }: Option, word: string | undefined): boolean {
  return word !== undefined && (word === long || word === short);
}

async function groupNames(command: Command, words: readonly string[], begun: string): Promise<string[]> {
  const { getFromBerth } = await import("./api-client.ts");
  const { GroupList } = await import("../../api/schemas.ts");

  command.parseOptions([...words]);
  const options: ClientOptions = {
    server: process.env.BERTH_SERVER,
    token: process.env.BERTH_TOKEN,
    ...command.opts(),
  };
  const stated = /^([^/]+)\//.exec(begun)?.[1];
  const namespace = await namespaceOr(stated ?? options.namespace, options);
  const query = new URLSearchParams({ namespace, all: `${!FOR_LIVE_GROUPS.includes(command.name())}` });
  const { groups } = await getFromBerth(options, `v1/groups?${query}`, GroupList);
  return groups
    .flatMap((group) => [group, ...group.workloads])
    .map(({ name }) => (stated ? `${stated}/${name}` : name));
}
