/** Kubernetes' limit. A step is about one of its units: an operation, an item of a list, or ten characters. */
export const MOST_STEPS = 1_000_000;
const CHARACTERS_PER_STEP = 10;

/** Ends an evaluation. Unlike a `CelError`, it is absorbed by nothing. */
export class TooCostly extends Error {}

/** Of the work under way, which is synchronous. */
let spent = 0;

export function spend(steps: number): void {
  spent += steps;
  if (spent > MOST_STEPS) throw new TooCostly(`it takes more than ${MOST_STEPS} steps`);
}

export function spendOnText(characters: number): void {
  spend(characters / CHARACTERS_PER_STEP);
}

/** Returns the steps spent so far, and starts again from none. */
export function resetSteps(): number {
  const steps = Math.min(spent, MOST_STEPS);
  spent = 0;
  return steps;
}
