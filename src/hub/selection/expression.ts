import { Environment, type SourceRange } from "@marcbachmann/cel-js";
import { MOST } from "../limits.ts";
import { ExpressionError, Rewrite } from "./metering.ts";

/** What an expression sees of one job and one cluster. */
export interface Scope {
  readonly state: CelMap;
  readonly job: CelMap;
  readonly assigned: number;
  readonly unreported: number;
  /** Worked out only if it is read, which throws if it cannot be known. */
  readonly wait: number;
}

export type CelMap = ReadonlyMap<string, unknown>;

/** The steps that a job's expressions may still take on one cluster. */
export interface Allowance {
  steps: number;
}

const CHARACTERS_PER_STEP = 32;
const LONGEST_FAULT = 200;

/** That of the evaluation under way. They are synchronous, so there is only one. */
let allowance: Allowance = { steps: 0 };

function spend(steps: number): void {
  allowance.steps -= steps;
  if (allowance.steps < 0) throw new Error(`it takes more than ${MOST.expressionSteps} steps`);
}

function skim(value: unknown): unknown {
  if (typeof value === "string") spend(value.length / CHARACTERS_PER_STEP);
  return value;
}

function weigh(value: unknown): unknown {
  if (!Array.isArray(value) && !(value instanceof Map) && value?.constructor !== Object) return skim(value);
  for (const item of Array.isArray(value) || value instanceof Map ? value.values() : Object.values(value)) {
    spend(1);
    weigh(item);
  }
  return value;
}

function each(range: unknown, steps: number): unknown {
  if (range instanceof Map) spend(range.size * steps);
  else if (Array.isArray(range)) spend(range.length * steps);
  else if (range?.constructor === Object) spend(Object.keys(range).length * steps);
  return range;
}

const WRITTEN = new Environment({
  enableOptionalTypes: true,
  homogeneousAggregateLiterals: false,
  limits: { maxAstNodes: MOST.expressionNodes, maxDepth: MOST.levels },
});

const REWRITTEN = WRITTEN.clone({
  limits: { maxAstNodes: 8 * MOST.expressionNodes, maxDepth: 8 * MOST.expressionNodes },
})
  .registerVariable("state", "map<string, dyn>")
  .registerVariable("job", "map<string, dyn>")
  .registerVariable("assigned", "double")
  .registerVariable("unreported", "double")
  .registerVariable("wait", "double")
  .registerOperator("double % double", (a: number, b: number) => a % b)
  .registerFunction("min(double, double): double", Math.min)
  .registerFunction("max(double, double): double", Math.max)
  .registerFunction("_skim(dyn): dyn", skim)
  .registerFunction("_weigh(dyn): dyn", weigh)
  .registerFunction("_search(dyn): dyn", (range: unknown) => (range instanceof Map ? range : weigh(range)))
  .registerFunction("_each(dyn, double): dyn", each);

const RESULTS = { bool: "true or false", double: "a number" } as const;

/** A checked CEL expression, whose cost is bounded. */
export class Expression<Type extends keyof typeof RESULTS> {
  readonly #type: Type;
  readonly #run: (scope: Scope) => unknown;

  /** Throws an error that names the fault and its position. */
  constructor(source: string, type: Type) {
    this.#type = type;
    let checked: Rewrite | undefined;
    try {
      const { ast } = WRITTEN.parse(source);
      checked = new Rewrite(ast, false);
      const { error, type: gives } = REWRITTEN.check(checked.text);
      if (error) throw error;
      if (gives !== type && gives !== "dyn") throw new ExpressionError(`it must give ${RESULTS[type]}`, 0);
      this.#run = REWRITTEN.parse(new Rewrite(ast, true).text);
    } catch (error) {
      const start = (error as { range?: SourceRange }).range?.start ?? 0;
      const offset =
        error instanceof ExpressionError ? error.offset : (checked?.originalOffset(start) ?? start);
      throw new Error(`${summaryOf(error)}, at character ${offset + 1}`);
    }
  }

  /** A missing key or a wrong type comes back as an error, which is the cluster's and not the job's. */
  evaluate(scope: Scope, left: Allowance): (Type extends "bool" ? boolean : number) | Error {
    allowance = left;
    // A stack trace costs many times what an evaluation does.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    try {
      const value = this.#run(scope);
      spend(0);
      if (this.#type === "bool" ? typeof value === "boolean" : Number.isFinite(value)) return value as never;
      return new Error(`it does not give ${RESULTS[this.#type]}`);
    } catch (error) {
      return new Error(summaryOf(error));
    } finally {
      Error.stackTraceLimit = stackTraceLimit;
    }
  }
}

function summaryOf(error: unknown): string {
  const { summary, message } = error as Error & { summary?: string };
  return (summary ?? message)
    .slice(0, LONGEST_FAULT)
    .replace(/dyn<(\w+)>/g, "$1")
    .replace(/\bdouble\b(?!\()/g, "number");
}

/** The library tells a plain object by its `constructor`, which JSON may have as a key. */
export function toCel(document: object): CelMap {
  const convert = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(convert);
    return typeof value === "object" && value !== null ? toCel(value) : value;
  };
  return new Map(Object.entries(document).map(([key, value]) => [key, convert(value)]));
}
