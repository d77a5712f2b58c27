import type { ASTNode } from "@marcbachmann/cel-js";
import { compare } from "./compare.ts";
import { select } from "./operators.ts";
import { decide, type Program, type Scope } from "./program.ts";
import { bool, Entries, fail, isList, type List, Mapping, shown, typeOf, type Value } from "./values.ts";

/** What a comprehension goes over: a list's items, or a map's keys. */
interface Turns {
  readonly items: List;
  /** Evaluates the last argument for an item. */
  body(item: Value, i: number): Value;
  /** Whether the item passes the filter that may come before that argument. */
  passes(item: Value, i: number): boolean;
  /** Its index in a list, or else itself. */
  keyOf(item: Value, i: number): Value;
}

type Loop = (turns: Turns) => Value;

const all: Loop = ({ items, body }) => decide(items, false, body);
const exists: Loop = ({ items, body }) => decide(items, true, body);
const filter = ({ items, body }: Turns): List => items.filter((item, i) => bool(body(item, i)));
const existsOne: Loop = (turns) => filter(turns).length === 1;

const map: Loop = ({ items, body, passes }) => items.flatMap((it, i) => (passes(it, i) ? [body(it, i)] : []));

const sortBy: Loop = ({ items, body }) =>
  items
    .map((item, i) => ({ item, key: body(item, i) }))
    .sort((a, b) => compare(a.key, b.key))
    .map(({ item }) => item);

const transformMap: Loop = ({ items, body, passes, keyOf }) =>
  items.reduce(
    (made: Entries, it, i) => (passes(it, i) ? made.set(keyOf(it, i), body(it, i)) : made),
    new Entries(),
  );

const transformMapEntry: Loop = ({ items, body, passes }) =>
  items.reduce((made: Entries, it, i) => (passes(it, i) ? merge(made, body(it, i)) : made), new Entries());

function merge(made: Entries, more: Value): Entries {
  if (!(more instanceof Mapping)) fail(`expected map, but found ${typeOf(more)}`);
  for (const key of more.keys()) {
    if (made.has(key)) fail(`the key ${shown(key)} comes twice`);
    made.set(key, select(more, key));
  }
  return made;
}

/** By name and number of arguments, with how many of those name variables. */
const LOOPS: Readonly<Record<string, readonly [variables: number, loop: Loop]>> = {
  "all/2": [1, all],
  "all/3": [2, all],
  "exists/2": [1, exists],
  "exists/3": [2, exists],
  "exists_one/2": [1, existsOne],
  "exists_one/3": [2, existsOne],
  "existsOne/3": [2, existsOne],
  "filter/2": [1, filter],
  "map/2": [1, map],
  "map/3": [1, map],
  "sortBy/2": [1, sortBy],
  "transformList/3": [2, map],
  "transformList/4": [2, map],
  "transformMap/3": [2, transformMap],
  "transformMap/4": [2, transformMap],
  "transformMapEntry/3": [2, transformMapEntry],
  "transformMapEntry/4": [2, transformMapEntry],
};

/** A comprehension such as `list.all(x, x > 0)`, if the call is one. */
export function compileLoop(
  name: string,
  receiver: ASTNode,
  args: ASTNode[],
  scope: Scope,
): Program | undefined {
  const [count, loop] = LOOPS[`${name}/${args.length}`] ?? [];
  if (!loop) return undefined;
  const variables = args.slice(0, count).map(variableName);
  const range = scope.compile(receiver);
  const [body, condition] = args
    .slice(count)
    .map((arg) => scope.compile(arg, ...variables))
    .reverse();
  const { slot } = scope;
  return (frame) => {
    const over = range(frame);
    if (!isList(over) && !(over instanceof Mapping)) fail(`cannot loop over ${typeOf(over)}`);
    const keyOf = (item: Value, i: number): Value => (isList(over) ? BigInt(i) : item);
    const run = (program: Program | undefined, item: Value, i: number): Value => {
      frame[slot] = count === 1 ? item : keyOf(item, i);
      if (count === 2) frame[slot + 1] = isList(over) ? item : select(over, item);
      return program ? program(frame) : true;
    };
    return loop({
      items: isList(over) ? over : over.keys(),
      body: (item, i) => run(body, item, i),
      passes: (item, i) => bool(run(condition, item, i)),
      keyOf,
    });
  };
}

export function variableName(node: ASTNode): string {
  return node.op === "id" ? node.args : fail(`expected a variable's name at character ${node.start + 1}`);
}
