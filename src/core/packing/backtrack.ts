/** `none` is a proof that there is no placement. `undecided` is not: the search ran out of steps. */
export type Finding = "found" | "none" | "undecided";

/** Packing is NP-hard, and a cycle cannot wait for it. A step is one look at one kind of pod on one node. */
export interface Effort {
  stepsLeft: number;
}

/**
 * Searches depth first. It keeps its own stack, since a gang can be larger than the call stack is deep.
 * @param moves makes one move before each yield, and takes it back after. The moves that reach the goal stay made
 */
export function backtrack(
  moves: (depth: number) => Iterator<unknown>,
  reached: () => boolean,
  effort: Effort,
): Finding {
  const path = [moves(0)];
  for (let last = path.at(-1); last; last = path.at(-1)) {
    const { done } = last.next();
    if (!done && reached()) return "found";
    if (effort.stepsLeft <= 0) return "undecided";
    if (done) path.pop();
    else path.push(moves(path.length));
  }
  return "none";
}
