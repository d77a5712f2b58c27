import { type Command, Option } from "commander";
import type { RuleSpec } from "../../hub/selection/rules.ts";

export interface SelectionOptions {
  readonly algorithm?: string;
  readonly filter?: string;
  readonly minimize?: string;
  readonly maximize?: string;
  readonly selection?: string;
}

const ONE_RULE = ["algorithm", "filter", "minimize", "maximize"];

export function withSelectionOptions(command: Command): Command {
  return command
    .addOption(
      new Option(
        "--algorithm <name>",
        "how to choose a cluster (default: constraint, if there is an expression)",
      ).choices(["random", "constraint", "earliest"]),
    )
    .option(
      "--filter <expression>",
      "consider only the clusters for which this is true, such as 'state.region == \"eu\"'",
    )
    .option("--minimize <expression>", "choose the cluster for which this is least, such as state.price")
    .option("--maximize <expression>", "choose the cluster for which this is greatest")
    .addOption(
      new Option("--selection <file>", "choose by the rule or the list of rules in this YAML file").conflicts(
        ONE_RULE,
      ),
    );
}

/** Nothing if no flag states one. */
export async function selectionFrom(options: SelectionOptions): Promise<RuleSpec[] | undefined> {
  const { RuleSpec, Selection } = await import("../../hub/selection/rules.ts");
  const { conforming, readYamlFile } = await import("./user-files.ts");
  const { algorithm, filter, minimize, maximize, selection } = options;
  if (selection !== undefined) return readYamlFile(selection, Selection);
  const stated = Object.entries({ algorithm, filter, minimize, maximize }).filter(
    ([, it]) => it !== undefined,
  );
  if (stated.length === 0) return undefined;
  return [conforming(RuleSpec, { algorithm: "constraint", ...Object.fromEntries(stated) })];
}
