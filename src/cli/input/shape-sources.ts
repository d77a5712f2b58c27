import { formatDuration } from "../../core/base/duration.ts";
import { type Gang, gangsIn } from "../../kube/manifests/manifest.ts";
import type { StatedShape } from "../../kube/pods/shape.ts";
import { printable } from "../format/terminal.ts";
import { namespaceOr } from "./client-options.ts";
import type { ShapeOptions } from "./shape-options.ts";
import { parsePairs, parseShape, parseToleration, splitTotal } from "./shape-text.ts";
import { readUserFile } from "./user-files.ts";

/** What a query and a hold have in common. */
interface Question {
  readonly namespace: string;
  readonly shapes: readonly StatedShape[];
  readonly timeLimit: string | undefined;
}

/** From the arguments, `--total` and the manifests, in that order. Nothing if there are none. */
export async function questionFrom(
  texts: readonly string[],
  options: ShapeOptions,
): Promise<Question | undefined> {
  const typed = [...texts.map(parseShape), ...(options.total === undefined ? [] : splitTotal(options.total))];
  const gangs: Gang[] = typed.map((shape) => ({ shape }));
  for (const path of options.filename ?? []) gangs.push(...(await readUserFile(path, gangsIn)));
  if (gangs.length === 0) return undefined;

  const namespaces = new Set([options.namespace, ...gangs.map((gang) => gang.namespace)].filter(Boolean));
  if (namespaces.size > 1)
    throw new Error(printable(`ask about one namespace at a time, not ${[...namespaces].join(" and ")}`));
  for (const { shape, omissions = [] } of gangs)
    if (omissions.length > 0) warn(`${shape.name} is judged without ${omissions.join(" or ")}`);
  return {
    namespace: await namespaceOr([...namespaces][0], options),
    shapes: distinct(gangs.map(({ shape }) => withRules(shape, options))),
    timeLimit: options.timeLimit ?? longestLimit(gangs),
  };
}

function withRules(shape: StatedShape, { selector, tolerate = [], topology }: ShapeOptions): StatedShape {
  const roles = shape.roles.map((role) => ({
    ...role,
    nodeSelector: selector ? { ...role.nodeSelector, ...parsePairs(selector) } : role.nodeSelector,
    tolerations: [...(role.tolerations ?? []), ...tolerate.map(parseToleration)],
  }));
  return { ...shape, roles, requiredTopology: topology ?? shape.requiredTopology };
}

/** Two manifests may well be one job in two shapes, under one name. */
function distinct(shapes: readonly StatedShape[]): StatedShape[] {
  return shapes.map((shape, i) => {
    const earlier = shapes.slice(0, i).filter(({ name }) => name === shape.name).length;
    return earlier > 0 ? { ...shape, name: `${shape.name} (${earlier + 1})` } : shape;
  });
}

/** A question has one limit, and whatever starts with the longest starts with its own. */
function longestLimit(gangs: readonly Gang[]): string | undefined {
  const limits = new Set(gangs.map(({ timeLimitMs }) => timeLimitMs ?? Infinity));
  const longestMs = Math.max(...limits);
  const limit = longestMs === Infinity ? undefined : formatDuration(longestMs);
  if (limits.size > 1) warn(`the shapes differ in time limit, and all are judged with ${limit ?? "none"}`);
  return limit;
}

function warn(message: string): void {
  console.error(`berth: ${printable(message)}`);
}
