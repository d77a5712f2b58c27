import { type ASTNode, Environment } from "@marcbachmann/cel-js";
import { causeOf } from "../../base/errors.ts";
import { compileCall, compileMethod } from "./calls.ts";
import { spend } from "./cost.ts";
import { select, selectIfAny } from "./operators.ts";
import { decide, type Program, type Scope } from "./program.ts";
import { bool, CelError, Entries, fail, int, Type, Uint, type Value } from "./values.ts";

// Only the library's parser is used. Its evaluator counts no cost, and its `matches`, which backtracks, cannot be
// replaced. Types are checked as values meet, since the API server has already checked what it can.

const LONGEST = 10 * 1024;
const DEEPEST = 250;
const TYPES = [
  "bool",
  "double",
  "int",
  "list",
  "map",
  "null_type",
  "optional_type",
  "string",
  "type",
  "uint",
];

const PARSER = new Environment({
  enableOptionalTypes: true,
  limits: { maxDepth: DEEPEST, maxListElements: LONGEST, maxMapEntries: LONGEST },
});

/** The program's frame starts with the value of `variable`. */
export function compile(expression: string, variable: string): Program {
  if (expression.length > LONGEST) fail(`it is longer than ${LONGEST} characters`);
  spend(expression.length);
  return scopeOf([], 0).compile(parse(expression), variable);
}

function parse(expression: string): ASTNode {
  try {
    return PARSER.parse(expression).ast;
  } catch (error) {
    const { summary = causeOf(error), range } = error as { summary?: string; range?: { start: number } };
    return fail(`Berth cannot parse it: ${summary}, at character ${(range?.start ?? 0) + 1}`);
  }
}

function scopeOf(outer: readonly string[], depth: number): Scope {
  if (depth > DEEPEST) fail(`it is nested more than ${DEEPEST} deep`);
  return {
    slot: outer.length,
    compile(node, ...variables) {
      const names = variables.length > 0 ? [...outer, ...variables] : outer;
      const program = compileNode(node, names, scopeOf(names, depth + 1));
      return (frame) => {
        spend(1);
        return program(frame);
      };
    },
  };
}

function compileNode(node: ASTNode, names: readonly string[], scope: Scope): Program {
  const constant = constantOf(node);
  if (constant !== undefined) return () => constant;
  switch (node.op) {
    case "value":
      return fail("Berth has no bytes");
    case "id":
      return compileName(node.args, names);
    case ".":
    case ".?":
    case "[]":
    case "[?]": {
      const [holder, name] = node.args;
      const from = scope.compile(holder);
      const key: Program = typeof name === "string" ? () => name : scope.compile(name);
      const take = node.op.includes("?") ? selectIfAny : select;
      return (frame) => take(from(frame), key(frame));
    }
    case "list": {
      const items = node.args.map((item) => scope.compile(item));
      return (frame) => items.map((item) => item(frame));
    }
    case "map": {
      const entries = node.args.map(([key, value]) => [scope.compile(key), scope.compile(value)] as const);
      return (frame) =>
        entries.reduce((made, [key, value]) => made.set(key(frame), value(frame)), new Entries());
    }
    case "?:": {
      const [test, yes, no] = node.args;
      const [condition, then, otherwise] = [scope.compile(test), scope.compile(yes), scope.compile(no)];
      return (frame) => (bool(condition(frame)) ? then : otherwise)(frame);
    }
    case "||":
    case "&&": {
      const terms = termsOf(node).map((term) => scope.compile(term));
      const decisive = node.op === "||";
      return (frame) => decide(terms, decisive, (term) => term(frame));
    }
    case "!_":
    case "-_":
      return compileCall(node.op.charAt(0), [node.args], scope);
    case "call":
      return compileCall(...node.args, scope);
    case "rcall":
      return compileMethod(...node.args, scope);
    default:
      return compileCall(node.op, node.args, scope);
  }
}

/** The value of a literal, or of a list of them. */
function constantOf(node: ASTNode): Value | undefined {
  if (node.op === "list") {
    const items = node.args.map((item) => (item.op === "list" ? undefined : constantOf(item)));
    return items.every((item) => item !== undefined) ? items : undefined;
  }
  // The smallest int has no positive counterpart.
  if (node.op === "-_" && typeof node.args.args === "bigint") return int(-node.args.args);
  if (node.op !== "value" || node.args instanceof Uint8Array) return undefined;
  const { args } = node;
  if (typeof args === "bigint") return int(args);
  return typeof args === "object" && args !== null ? new Uint(args.value) : args;
}

function compileName(name: string, names: readonly string[]): Program {
  const slot = names.lastIndexOf(name);
  if (slot < 0) {
    const type = TYPES.includes(name)
      ? new Type(name)
      : fail(`Berth knows no variable or library named ${name}`);
    return () => type;
  }
  return (frame) => {
    const value = frame[slot] ?? null;
    return value instanceof CelError ? fail(value.message) : value;
  };
}

/** `a || b || c` as one list, so that a long chain is not deep. */
function termsOf(chain: ASTNode & { op: "||" | "&&" }): ASTNode[] {
  const terms: ASTNode[] = [];
  let rest: ASTNode = chain;
  for (; (rest.op === "||" || rest.op === "&&") && rest.op === chain.op; rest = rest.args[0])
    terms.push(rest.args[1]);
  return [rest, ...terms.reverse()];
}
