import type { Amounts } from "../../core/model/amounts.ts";
import type { Labels } from "../../core/model/labels.ts";
import type { NodeSpec } from "../../core/model/specs.ts";
import { nodeOf } from "../job.ts";
import { MOST, tooMany } from "./limits.ts";
import { quote } from "./values.ts";

export interface NodeRow {
  readonly line: number;
  readonly name: string;
  readonly count: number;
  readonly capacity: Amounts;
  readonly labels: Labels;
}

/** A row that counts several nodes numbers them after its name. */
export function listNodes(rows: Iterable<NodeRow>): NodeSpec[] {
  const nodes = new Map<string, NodeSpec>();
  for (const { line, name, count, capacity, labels } of rows) {
    if (nodes.size + count > MOST.nodes) throw tooMany("nodes", MOST.nodes);
    for (let n = 1; n <= count; n++) {
      const own = count === 1 ? name : `${name}-${`${n}`.padStart(`${count}`.length, "0")}`;
      if (nodes.has(own)) throw new Error(`line ${line}: there is already a node named ${quote(own)}`);
      nodes.set(own, nodeOf(own, capacity, labels));
    }
  }
  if (nodes.size === 0) throw new Error("there are no nodes");
  return [...nodes.values()];
}
