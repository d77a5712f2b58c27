import type { Argument, Command, Option } from "commander";
import { groupBy } from "../../src/core/base/collections.ts";
import { code, described, link, listed, page, table } from "./markdown.ts";

/** A flag that this many commands share is described once. */
const COMMON_FROM = 8;
const STATED_DEFAULT = / \(default: (.*)\)$/;

const INTRODUCTION = `\
The package installs one command under two names, \`berth\` and \`kubectl berth\`. Each command also prints its part of this
page with \`--help\`. A duration is written as \`90s\`, \`15m\`, \`1h30m\` or \`2d\`.`;

const FINDING_BERTH = `\
Without \`--server\`, a command uses a Berth at \`127.0.0.1:8080\`, such as the sandbox. If none is there, the command finds the
Helm release \`berth\` in the kubeconfig's cluster. [Using the API](api-usage.md#the-command-lines-token) says which token it sends.`;

export function cliPage(program: Command): string {
  const help = program.createHelp();
  const childrenOf = (parent: Command): Command[] =>
    help.visibleCommands(parent).filter((it) => it.name() !== "help");
  const withChildren = (command: Command): Command[] => [
    command,
    ...childrenOf(command).flatMap(withChildren),
  ];
  const flagsOf = (command: Command): Option[] => command.options.filter(({ hidden }) => !hidden);
  const keyOf = ({ flags, description }: Option): string => `${flags} ${description}`;

  const commands = childrenOf(program).flatMap(withChildren);
  const alike = groupBy(commands.flatMap(flagsOf), keyOf);
  const isCommon = (flag: Option): boolean => (alike.get(keyOf(flag))?.length ?? 0) >= COMMON_FROM;
  const common = [...alike.values()].flatMap(([flag]) => (isCommon(flag) ? flag : []));

  const section = (command: Command): string[] => {
    const name = nameOf(command);
    const shared = flagsOf(command).filter(isCommon);
    const own = flagsOf(command).filter((flag) => !isCommon(flag));
    const more = textAfterHelp(command);
    return [
      `## ${name}`,
      asProse(name, command.description()),
      `\`\`\`text\n${name} ${command.usage()}\n\`\`\``,
      flagTable(name, [...command.registeredArguments, ...own]),
      shared.length > 0
        ? `It takes the ${link("common flags", "Common flags")} ${listed(
            shared.map(({ long }) => code(long)),
            "and",
          )}.`
        : "",
      more && `\`\`\`text\n${more}\n\`\`\``,
    ];
  };
  const overview = Array.from(
    groupBy(childrenOf(program), (it) => it.helpGroup()),
    ([heading, some]) =>
      table(
        [heading.replace(/:$/, ""), "What it does"],
        some.map((it) => [link(code(nameOf(it)), nameOf(it)), asProse(nameOf(it), it.description())]),
      ),
  );
  return page(
    "The command line",
    "the commands in src/cli",
    INTRODUCTION,
    ...overview,
    "## Common flags",
    flagTable("berth", common),
    FINDING_BERTH,
    ...commands.flatMap(section),
  );
}

function nameOf(command: Command): string {
  return command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
}

function flagTable(command: string, inputs: readonly (Argument | Option)[]): string {
  const row = (input: Argument | Option): string[] => {
    const flag = "flags" in input ? input : undefined;
    const name = flag?.flags ?? `<${input.name()}>`;
    const choices = input.argChoices && `The choices are ${listed(input.argChoices.map(code), "and")}.`;
    const meaning = asProse(`${command} ${name}`, input.description.replace(STATED_DEFAULT, ""));
    const value = input.defaultValueDescription ?? `${input.defaultValue ?? ""}`;
    const stated = STATED_DEFAULT.exec(input.description)?.[1];
    const fallback = stated
      ? /^[^ ']+$/.test(stated)
        ? code(stated)
        : withCode(stated)
      : value && code(value);
    const defaults = [flag?.envVar && code(`$${flag.envVar}`), fallback].filter(Boolean).join(", else ");
    return [
      code(name),
      flag?.mandatory ? "required" : defaults,
      [meaning, choices].filter(Boolean).join(" "),
    ];
  };
  return table(["Argument or flag", "Default", "Meaning"], inputs.map(row));
}

function asProse(subject: string, description: string): string {
  return withCode(described(subject, description));
}

/** Help is plain text, so this sets its flags, variables, paths and examples as code. */
function withCode(text: string): string {
  const literal =
    /'[^' ][^']* == [^']*'|(?<!\S)(?:berth (?:wait|hold|simulate)|--?[a-z]\S*|--|\S*[$/=*%~]\S*|\S+:\S+|[-+])(?<![.,;])(?=[.,;]?(?: |$))/g;
  return text.replace(literal, code);
}

function textAfterHelp(command: Command): string {
  const parts: string[] = [];
  command.configureOutput({ writeOut: (part) => parts.push(part) }).outputHelp();
  return parts.join("").slice(command.helpInformation().length).trim();
}
