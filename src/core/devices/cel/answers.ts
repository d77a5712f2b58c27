import type { Described, Fact, Reading } from "./device.ts";

export type Answer = boolean | { readonly error: string };

interface Question {
  readonly read: Reading["read"];
  readonly next: Map<Fact, Question | Answer>;
}

/** Following a longer path would be little quicker than evaluating. */
const MOST_READINGS = 64;

/**
 * One expression's answers, as a decision tree. What it reads next depends only on what it has read so far, so
 * devices that agree on those facts share a path, however else they differ.
 */
export class Answers {
  /** How many branches the tree has. */
  size = 0;
  readonly #root = new Map<Fact, Question | Answer>();

  recall(device: Described): Answer | undefined {
    let at = this.#root.get(undefined);
    while (isQuestion(at)) at = at.next.get(at.read(device));
    return at;
  }

  remember(readings: readonly Reading[], answer: Answer): void {
    if (readings.length > MOST_READINGS) return;
    let branches = this.#root;
    let branch: Fact;
    for (const { read, fact } of readings) {
      let at = branches.get(branch);
      if (!isQuestion(at)) {
        at = { read, next: new Map() };
        branches.set(branch, at);
        this.size++;
      }
      [branches, branch] = [at.next, fact];
    }
    branches.set(branch, answer);
    this.size++;
  }
}

function isQuestion(at: Question | Answer | undefined): at is Question {
  return typeof at === "object" && "read" in at;
}
