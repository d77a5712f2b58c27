import type { ASTNode } from "@marcbachmann/cel-js";
import { attempt, bool, CelError, type Value } from "./values.ts";

/** The values of the variables in scope, outermost first. */
export type Frame = (Value | CelError)[];

export type Program = (frame: Frame) => Value;

/** Compiles a part of an expression, with some more variables in scope. */
export interface Scope {
  /** Where in the frame the first of those goes. */
  readonly slot: number;
  compile(node: ASTNode, ...variables: string[]): Program;
}

/** `||` if `decisive` is true, and `&&` if it is false. An error counts only if no other item decides. */
export function decide<T>(
  items: readonly T[],
  decisive: boolean,
  test: (item: T, i: number) => Value,
): boolean {
  let error: CelError | undefined;
  const decided = items.some((item, i) => {
    const answer = attempt(() => bool(test(item, i)));
    if (answer instanceof CelError) error ??= answer;
    return answer === decisive;
  });
  if (error && !decided) throw error;
  return decided === decisive;
}
