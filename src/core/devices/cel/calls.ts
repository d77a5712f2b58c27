import type { ASTNode } from "@marcbachmann/cel-js";
import { plural } from "../../base/plural.ts";
import { functionNamed, NAMESPACES } from "./functions.ts";
import { compileLoop, variableName } from "./loops.ts";
import { selectIfAny } from "./operators.ts";
import { optional } from "./optionals.ts";
import type { Program, Scope } from "./program.ts";
import { Pattern, TAKE_PATTERNS } from "./regex.ts";
import { attempt, fail, Optional } from "./values.ts";

export function compileMethod(name: string, receiver: ASTNode, args: ASTNode[], scope: Scope): Program {
  if (receiver.op === "id" && NAMESPACES.includes(receiver.args)) {
    const whole = `${receiver.args}.${name}`;
    if (whole === "cel.bind" || functionNamed(whole, args.length)) return compileCall(whole, args, scope);
  }
  return compileLoop(name, receiver, args, scope) ?? compileCall(`.${name}`, [receiver, ...args], scope);
}

/** @param name of a function or an operator, or of a method after a dot */
export function compileCall(name: string, args: ASTNode[], scope: Scope): Program {
  const macro = MACROS[`${name}/${args.length}`];
  if (macro) return macro(scope, ...args);
  const bare = name.replace(/^\./, "");
  const count = args.length - (name === bare ? 0 : 1);
  const call =
    functionNamed(name, args.length) ??
    fail(
      `Berth has no ${name === bare ? "function" : "method"} ${bare} that takes ${plural(count, "argument")}`,
    );
  const programs = args.map((arg, i) =>
    i === 1 && TAKE_PATTERNS.includes(bare) ? compilePattern(arg, scope) : scope.compile(arg),
  );
  return (frame) => call(programs.map((program) => program(frame)));
}

function compilePattern(node: ASTNode, scope: Scope): Program {
  if (node.op === "value" && typeof node.args === "string") {
    const pattern = new Pattern(node.args);
    return () => pattern;
  }
  const program = scope.compile(node);
  return (frame) => {
    const source = program(frame);
    return typeof source === "string" ? new Pattern(source) : source;
  };
}

/** The calls that do not simply evaluate each argument. */
const MACROS: Readonly<Record<string, (scope: Scope, ...args: ASTNode[]) => Program>> = {
  "has/1": (scope, field) => {
    if (field.op !== ".") fail("has() takes a field, as in has(a.b)");
    const [holder, key] = [scope.compile(field.args[0]), field.args[1]];
    return (frame) => selectIfAny(holder(frame), key).value !== undefined;
  },
  "cel.bind/3": (scope, variable, value, body) => {
    const [first, then] = [scope.compile(value), scope.compile(body, variableName(variable))];
    return (frame) => {
      frame[scope.slot] = attempt(() => first(frame));
      return then(frame);
    };
  },
  ".or/2": (scope, first, second) => {
    const [given, other] = [scope.compile(first), scope.compile(second)];
    return (frame) => {
      const found = optional(given(frame));
      return found.value === undefined ? other(frame) : found;
    };
  },
  ".orValue/2": (scope, first, second) => {
    const [given, other] = [scope.compile(first), scope.compile(second)];
    return (frame) => {
      const { value } = optional(given(frame));
      return value === undefined ? other(frame) : value;
    };
  },
  ".optMap/3": (scope, receiver, variable, body) => {
    const then = scope.compile(body, variableName(variable));
    return ifPresent(scope, receiver, (frame) => new Optional(then(frame)));
  },
  ".optFlatMap/3": (scope, receiver, variable, body) =>
    ifPresent(scope, receiver, scope.compile(body, variableName(variable))),
};

function ifPresent(scope: Scope, receiver: ASTNode, then: Program): Program {
  const given = scope.compile(receiver);
  return (frame) => {
    const { value } = optional(given(frame));
    if (value === undefined) return new Optional();
    frame[scope.slot] = value;
    return then(frame);
  };
}
