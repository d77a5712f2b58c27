import { type Answer, Answers } from "./cel/answers.ts";
import { compile } from "./cel/compile.ts";
import { MOST_STEPS, resetSteps, TooCostly } from "./cel/cost.ts";
import { type Described, DeviceVariable } from "./cel/device.ts";
import type { Program } from "./cel/program.ts";
import { CelError, typeOf } from "./cel/values.ts";

export type { Described };

// The limit on one evaluation would still let a selector that reads a UUID spend it on every device. So a selector
// also has an allowance, which each device that it is asked about tops up, and it fails once that is gone.
const ALLOWANCE = 10 * MOST_STEPS;
const STEPS_PER_DEVICE = 1000;
const SPENT: Answer = {
  error: `it takes more than ${STEPS_PER_DEVICE} steps a device, over too many devices`,
};

// What is kept is weighed in the steps that it took to compile, each of which stands for up to 100 bytes.
const MOST_WEIGHT = 2 * MOST_STEPS;
const BRANCH_WEIGHT = 10;
const MOST_BRANCHES = 4096;
/** Of all the expressions that have an allowance. Each counts as 100 characters more than it has. */
const MOST_TEXT = 8_000_000;

interface Selector {
  allowance: number;
  compiled: Compiled | undefined;
}

interface Compiled {
  readonly program: Program | Answer;
  answers: Answers;
}

const selectors = new Map<string, Selector>();
let [text, weight] = [0, 0];

/** Whether a device satisfies a CEL selector, or why that has no answer. */
export function evaluateSelector(expression: string, device: Described): Answer {
  const selector = selectors.get(expression) ?? admit(expression);
  if (selector.allowance < 0) return SPENT;
  selector.allowance = Math.min(ALLOWANCE, selector.allowance + STEPS_PER_DEVICE);
  return selector.compiled?.answers.recall(device) ?? evaluate(selector, expression, device);
}

/** Why a selector fails whatever the device, if it does. */
export function syntaxErrorIn(expression: string): string | undefined {
  const selector = selectors.get(expression) ?? admit(expression);
  if (selector.allowance < 0) return undefined;
  const { program } = compiledOf(selector, expression);
  return typeof program === "object" ? program.error : undefined;
}

function admit(expression: string): Selector {
  if (text > MOST_TEXT) {
    selectors.clear();
    [text, weight] = [0, 0];
  }
  const selector = { allowance: ALLOWANCE, compiled: undefined };
  selectors.set(expression, selector);
  text += expression.length + 100;
  return selector;
}

function compiledOf(selector: Selector, expression: string): Compiled {
  if (weight > MOST_WEIGHT) {
    for (const other of selectors.values()) other.compiled = undefined;
    weight = 0;
  }
  if (!selector.compiled) {
    const [program, steps] = metered(selector, () => compile(expression, "device"));
    selector.compiled = { program, answers: new Answers() };
    if (typeof program === "function") weight += steps;
  }
  return selector.compiled;
}

function evaluate(selector: Selector, expression: string, device: Described): Answer {
  const compiled = compiledOf(selector, expression);
  const { program } = compiled;
  const variable = new DeviceVariable(device);
  const [answer] = metered(selector, (): Answer => {
    if (typeof program !== "function") return program;
    const value = program([variable]);
    return typeof value === "boolean" ? value : { error: `it gives ${typeOf(value)}, not bool` };
  });
  weight -= BRANCH_WEIGHT * compiled.answers.size;
  if (compiled.answers.size > MOST_BRANCHES) compiled.answers = new Answers();
  compiled.answers.remember([...variable.readings.values()], answer);
  weight += BRANCH_WEIGHT * compiled.answers.size;
  return answer;
}

function metered<T>(selector: Selector, work: () => T): [result: T | Answer, steps: number] {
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
  selector.allowance -= steps;
  return [result, steps];
}
