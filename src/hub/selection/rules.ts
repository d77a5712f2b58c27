import { z } from "zod";
import { Cache } from "../../core/base/collections.ts";
import { MOST } from "../limits.ts";
import { type Allowance, Expression, type Scope } from "./expression.ts";

const COMPILED_PER_SWEEP = 1024;
const compiled = new Cache<Expression<"bool" | "double">>();
let compilations = 0;

/** Most jobs bring the same few expressions. */
function compile<Type extends "bool" | "double">(source: string, type: Type): Expression<Type> {
  return compiled.get(`${type} ${source}`, () => {
    if (++compilations % COMPILED_PER_SWEEP === 0) compiled.sweep();
    return new Expression(source, type);
  }) as Expression<Type>;
}

function expression(type: "bool" | "double") {
  return z
    .string("must be an expression, as text")
    .max(MOST.expressionCharacters, { abort: true })
    .superRefine((source, context) => {
      try {
        compile(source, type);
      } catch (error) {
        context.addIssue((error as Error).message);
      }
    })
    .optional();
}

const filter = expression("bool").describe(
  "A CEL expression. Only clusters for which it is true are considered.",
);

export const RuleSpec = z.discriminatedUnion(
  "algorithm",
  [
    z.strictObject({
      algorithm: z.literal("random").describe("With `random`, any cluster may win."),
      filter,
    }),
    z.strictObject({
      algorithm: z
        .literal("earliest")
        .describe("With `earliest`, the cluster that can start the job soonest wins."),
      filter,
    }),
    z
      .strictObject({
        algorithm: z.literal("constraint").describe("With `constraint`, an expression ranks the clusters."),
        filter,
        minimize: expression("double").describe(
          "Under `constraint`, the cluster for which this is least wins.",
        ),
        maximize: expression("double").describe(
          "Under `constraint`, the cluster for which this is greatest wins.",
        ),
      })
      .refine(({ minimize, maximize }) => !minimize || !maximize, "takes minimize or maximize, not both"),
  ],
  "must be a rule whose algorithm is random, constraint or earliest",
);
export type RuleSpec = z.infer<typeof RuleSpec>;

export const Selection = z
  .preprocess((rules) => (Array.isArray(rules) ? rules : [rules]), z.array(RuleSpec).min(1).max(MOST.rules))
  .describe("A rule, or a list of them, each tried if the one before leaves no cluster");

export const DEFAULT_SELECTION: RuleSpec[] = [{ algorithm: "earliest" }, { algorithm: "random" }];

/** How a rule orders the clusters that pass its filter. */
interface Ranking {
  /** An error rules that cluster out. Without this, all are equal. */
  value?(scope: Scope, allowance: Allowance): number | Error;
  readonly highestWins?: boolean;
  /** Among equals, the one with the fewest of the hub's jobs wins. Chance settles the rest. */
  readonly balances: boolean;
}

export interface Rule extends Ranking {
  readonly algorithm: RuleSpec["algorithm"];
  readonly filter: Expression<"bool"> | undefined;
}

/** A new algorithm is one more case here, and its options above. */
function rankingOf(spec: RuleSpec): Ranking {
  switch (spec.algorithm) {
    case "random":
      return { balances: false };
    case "earliest":
      return byExpression("wait", false);
    case "constraint": {
      const source = spec.minimize ?? spec.maximize;
      return source === undefined ? { balances: true } : byExpression(source, spec.minimize === undefined);
    }
  }
}

function byExpression(source: string, highestWins: boolean): Ranking {
  const value = compile(source, "double");
  return { value: (scope, allowance) => value.evaluate(scope, allowance), highestWins, balances: true };
}

export function rulesOf(specs: readonly RuleSpec[]): Rule[] {
  return specs.map((spec) => ({
    algorithm: spec.algorithm,
    filter: spec.filter === undefined ? undefined : compile(spec.filter, "bool"),
    ...rankingOf(spec),
  }));
}
