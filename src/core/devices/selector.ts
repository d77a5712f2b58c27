import { ensure } from "../base/collections.ts";
import { type Answer, Answers } from "./cel/answers.ts";
import { compile } from "./cel/compile.ts";
import { MOST_STEPS, resetSteps, TooCostly } from "./cel/cost.ts";
import { type Described, DeviceVariable } from "./cel/device.ts";
import type { Program } from "./cel/program.ts";
import { CelError, typeOf } from "./cel/values.ts";

export type { Described };

/** The steps that somebody may still spend on selectors. It can be overdrawn. */
export interface Allowance {
  steps: number;
}

/** What it costs to look for an answer among those that are remembered. */
const RECALL_STEPS = 10;

// What is kept is weighed in the steps that it took to compile, each of which stands for up to 100 bytes.
const MOST_WEIGHT = 2 * MOST_STEPS;
const BRANCH_WEIGHT = 10;
const MOST_BRANCHES = 4096;

interface Selector {
  readonly program: Program | Answer;
  answers: Answers;
}

/** Only a cache: no answer depends on what is in it. */
const selectors = new Map<string, Selector>();
let weight = 0;

/** Whether a device satisfies a CEL selector, or why that has no answer. */
export function evaluateSelector(expression: string, device: Described, payer?: Allowance): Answer {
  const selector = selectorOf(expression, payer);
  if (payer) payer.steps -= RECALL_STEPS;
  return selector.answers.recall(device) ?? evaluate(selector, device, payer);
}

/** Why a selector fails whatever the device, if it does. */
export function syntaxErrorIn(expression: string): string | undefined {
  const { program } = selectorOf(expression, undefined);
  return typeof program === "object" ? program.error : undefined;
}

function selectorOf(expression: string, payer: Allowance | undefined): Selector {
  if (weight > MOST_WEIGHT) {
    selectors.clear();
    weight = 0;
  }
  return ensure(selectors, expression, () => {
    const [program, steps] = metered(payer, () => compile(expression, "device"));
    weight += BRANCH_WEIGHT + expression.length / 4 + (typeof program === "function" ? steps : 0);
    return { program, answers: new Answers() };
  });
}

function evaluate(selector: Selector, device: Described, payer: Allowance | undefined): Answer {
  const { program } = selector;
  const variable = new DeviceVariable(device);
  const [answer] = metered(payer, (): Answer => {
    if (typeof program !== "function") return program;
    const value = program([variable]);
    return typeof value === "boolean" ? value : { error: `it gives ${typeOf(value)}, not bool` };
  });
  weight -= BRANCH_WEIGHT * selector.answers.size;
  if (selector.answers.size > MOST_BRANCHES) selector.answers = new Answers();
  selector.answers.remember([...variable.readings.values()], answer);
  weight += BRANCH_WEIGHT * selector.answers.size;
  return answer;
}

function metered<T>(payer: Allowance | undefined, work: () => T): [result: T | Answer, steps: number] {
  let result: T | Answer;
  resetSteps();
  try {
    result = work();
  } catch (error) {
    // A RangeError is the stack's end, which must not be the scheduler's.
    if (!(error instanceof CelError || error instanceof TooCostly || error instanceof RangeError))
      throw error;
    result = { error: error.message };
  }
  const steps = resetSteps();
  if (payer) payer.steps -= steps;
  return [result, steps];
}
