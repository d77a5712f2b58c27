import { type Command, InvalidArgumentError, Option } from "commander";
import type { Group } from "../../api/schemas.ts";
import { GROUP_STATES, type GroupState } from "../../engine/ports/records.ts";

export interface QueueFilters {
  readonly state?: readonly GroupState[];
  readonly name?: RegExp;
  readonly tenant?: string;
  readonly submitter?: string;
  readonly mine?: boolean;
}

export function withQueueFilters(command: Command): Command {
  return command
    .addOption(
      new Option("--state <states>", "show only the groups in these states, with commas between them")
        .choices(GROUP_STATES)
        .argParser(toStates),
    )
    .option(
      "--name <pattern>",
      "show only the groups with this name or workload, where * is any text",
      toPattern,
    )
    .option("--tenant <name>", "show only this tenant's groups")
    .option("--submitter <user>", "show only the groups that this Kubernetes user submitted")
    .addOption(
      new Option(
        "--mine",
        "show only the groups that you submitted. It needs Kubernetes 1.28 or later",
      ).conflicts("submitter"),
    );
}

export function passes(group: Group, { state, name, tenant, submitter }: QueueFilters): boolean {
  return (
    (!state || state.includes(group.state)) &&
    (!name || [group, ...group.workloads].some((it) => name.test(it.name))) &&
    (tenant === undefined || group.tenant === tenant) &&
    (submitter === undefined || group.submitter === submitter)
  );
}

function toStates(text: string, earlier: readonly GroupState[] = []): GroupState[] {
  const states = text.split(",").map((word) => {
    const state = GROUP_STATES.find((known) => known === word.trim().toLowerCase());
    if (!state) throw new InvalidArgumentError(`The states are ${GROUP_STATES.join(", ")}.`);
    return state;
  });
  return [...earlier, ...states];
}

function toPattern(text: string): RegExp {
  const parts = text.split(/\*+/).map((part) => part.replace(/[^\w-]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`);
}
