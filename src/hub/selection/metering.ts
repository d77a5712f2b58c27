import type { ASTNode } from "@marcbachmann/cel-js";

// The library has no cost limit, and keeps whole and decimal numbers apart. So an expression is written
// out again, with every number a decimal, and with calls that charge for whatever can take long.

/** No `matches`: a regular expression's cost cannot be bounded. */
const FUNCTIONS = ["has", "size", "int", "double", "string", "min", "max"];
const LOOPS = ["all", "exists", "exists_one", "filter", "map"];
const METHODS = [
  "size",
  "contains",
  "startsWith",
  "endsWith",
  "lowerAscii",
  "upperAscii",
  "orValue",
  "hasValue",
];
const GIVE_INTEGERS = ["size", "int"];
/** These read the whole of a string, list or map. */
const READERS = ["+", "==", "!=", "<", "<=", ">", ">="];

/** A fault at an offset into the expression as its author wrote it. */
export class ExpressionError extends Error {
  readonly offset: number;

  constructor(message: string, offset: number) {
    super(message);
    this.offset = offset;
  }
}

export class Rewrite {
  text = "";
  /** Each offset into `text` at which a part of the original begins, with its offset there. */
  readonly #marks: [here: number, there: number][] = [];
  readonly #metered: boolean;

  /** @param metered the charges hide types from the checker, so it is given a copy without them */
  constructor(root: ASTNode, metered: boolean) {
    this.#metered = metered;
    this.#write(root);
  }

  originalOffset(offset: number): number {
    return this.#marks.findLast(([here]) => here <= offset)?.[1] ?? 0;
  }

  #write(node: ASTNode): void {
    const put = (...parts: (string | ASTNode)[]): void => this.#put(node, parts);
    switch (node.op) {
      case "value":
        put(literal(node));
        break;
      case "id":
        put(node.args);
        break;
      case ".":
      case ".?":
        put(node.args[0], node.op, node.args[1]);
        break;
      case "[]":
      case "[?]":
        put(node.args[0], node.op.slice(0, -1), ...this.#charged("_weigh", node.args[1]), "]");
        break;
      case "list":
        put("[", ...commas(node.args.map((item) => [item])), "]");
        break;
      case "map":
        put("{", ...commas(node.args.map(([k, v]) => [...this.#charged("_weigh", k), ": ", v])), "}");
        break;
      case "!_":
      case "-_":
        put(`(${node.op[0]}`, node.args, ")");
        break;
      case "?:":
        put("(", node.args[0], " ? ", node.args[1], " : ", node.args[2], ")");
        break;
      case "in":
        put(
          "(",
          ...this.#charged("_weigh", node.args[0]),
          " in ",
          ...this.#charged("_search", node.args[1]),
          ")",
        );
        break;
      case "call":
        this.#call(node, node.args[0], undefined, node.args[1]);
        break;
      case "rcall":
        if (LOOPS.includes(node.args[0])) this.#loop(node, ...node.args);
        else this.#call(node, ...node.args);
        break;
      default: {
        const free =
          !READERS.includes(node.op) || (node.op !== "+" && node.args.some(({ op }) => op === "value"));
        const operand = (side: ASTNode) => (free ? [side] : this.#charged("_weigh", side));
        const [left, right] = node.args;
        put("(", ...operand(left), ` ${node.op} `, ...operand(right), ")");
      }
    }
  }

  #call(node: ASTNode, name: string, receiver: ASTNode | undefined, args: readonly ASTNode[]): void {
    const known = receiver ? [...METHODS, ...LOOPS] : FUNCTIONS;
    if (!known.includes(name))
      throw new ExpressionError(
        `there is no ${receiver ? "method" : "function"} ${name}; use ${known.join(", ")}`,
        node.start,
      );
    const plain = ["has", "orValue", "hasValue"].includes(name);
    const operand = (it: ASTNode) => (plain ? [it] : this.#charged("_skim", it));
    const call = [
      ...(receiver ? [...operand(receiver), "."] : []),
      `${name}(`,
      ...commas(args.map(operand)),
      ")",
    ];
    this.#put(node, GIVE_INTEGERS.includes(name) ? ["double(", ...call, ")"] : call);
  }

  /** A loop pays for every turn before the first, since `exists` and `all` carry on past an error. */
  #loop(node: ASTNode, name: string, range: ASTNode, args: readonly ASTNode[]): void {
    const steps = countNodes(args);
    const over = this.#metered ? ["_each(", range, `, ${steps}.0)`] : [range];
    this.#put(node, [...over, `.${name}(`, ...commas(args.map((arg) => [arg])), ")"]);
  }

  #charged(meter: string, node: ASTNode): (string | ASTNode)[] {
    return this.#metered && node.op !== "value" ? [`${meter}(`, node, ")"] : [node];
  }

  #put(node: ASTNode, parts: readonly (string | ASTNode)[]): void {
    for (const part of parts) {
      if (typeof part !== "string") this.#write(part);
      else {
        this.#marks.push([this.text.length, node.pos]);
        this.text += part;
      }
    }
  }
}

function countNodes(part: unknown): number {
  if (Array.isArray(part)) return part.reduce((sum, item) => sum + countNodes(item), 0);
  return typeof part === "object" && part !== null && "args" in part ? 1 + countNodes(part.args) : 0;
}

function literal({ args, input, start, end }: ASTNode & { op: "value" }): string {
  if (typeof args === "bigint") return `${args}.0`;
  if (typeof args === "object" && args !== null)
    throw new ExpressionError("bytes and unsigned numbers are not supported", start);
  return input.slice(start, end);
}

function commas<T>(items: readonly (readonly T[])[]): (T | string)[] {
  return items.flatMap<T | string>((item, i) => (i === 0 ? item : [", ", ...item]));
}
