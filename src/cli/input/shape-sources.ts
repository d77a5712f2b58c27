import { formatDuration } from "../../core/base/duration.ts";
import { plural } from "../../core/base/plural.ts";
import type { Gang } from "../../kube/manifests/manifest.ts";
import type { WorkloadTerms } from "../../kube/manifests/terms.ts";
import type { StatedShape } from "../../kube/pods/shape.ts";
import { printable } from "../format/terminal.ts";
import { namespaceOr } from "./client-options.ts";
import { gangsInFiles } from "./manifest-files.ts";
import type { ShapeOptions } from "./shape-options.ts";
import { parsePairs, parseShape, parseToleration, splitTotal } from "./shape-text.ts";

/** What a query and a hold have in common. */
export interface Question {
  readonly namespace: string;
  readonly shapes: readonly StatedShape[];
  readonly timeLimit: string | undefined;
}

/** What must be asked of Berth before a question can be put. */
interface Berth {
  terms(): Promise<WorkloadTerms>;
  /** Whether each shape can never fit. */
  hopeless(question: Question): Promise<boolean[]>;
}

/** From the arguments, `--total` and the manifests, in that order. Nothing if there are none. */
export async function questionFrom(
  texts: readonly string[],
  options: ShapeOptions,
  berth: Berth,
): Promise<Question | undefined> {
  const typed = [...texts.map(parseShape), ...(options.total === undefined ? [] : splitTotal(options.total))];
  if (options.max && !options.filename) throw new Error("--max is for a workload that is given with -f");
  const gangs: Gang[] = [...typed.map((shape) => ({ shape })), ...(await gangsInFiles(options, berth.terms))];
  if (gangs.length === 0) return undefined;

  const namespaces = new Set([options.namespace, ...gangs.map((gang) => gang.namespace)].filter(Boolean));
  if (namespaces.size > 1)
    throw new Error(printable(`ask about one namespace at a time, not ${[...namespaces].join(" and ")}`));
  for (const note of gangs.flatMap((gang) => notesOn(gang, options))) warn(note);
  const namespace = await namespaceOr([...namespaces][0], options);
  const timeLimit = options.timeLimit ?? longestLimit(gangs);

  /** As in the scheduler: stages that cannot have room side by side share the widest's, unless one can never fit. */
  async function shapeOf({ shape, stages = [] }: Gang): Promise<StatedShape> {
    const whole = withRules(shape, options);
    const each = stages.map((stage) => withRules(stage, options));
    if (each.length === 0) return whole;
    const [crowded, ...never] = await berth.hopeless({
      namespace,
      shapes: distinct([whole, ...each]),
      timeLimit,
    });
    return (crowded && (each.find((_, i) => never[i]) ?? each[0])) || whole;
  }
  return { namespace, shapes: distinct(await Promise.all(gangs.map(shapeOf))), timeLimit };
}

/** What the shape leaves unsaid. */
function notesOn(
  { shape: { name }, omissions = [], range, replicas, spares }: Gang,
  { max }: ShapeOptions,
): string[] {
  const growth =
    range?.most === Infinity
      ? "It can grow without bound"
      : `It can grow to ${range?.most}; pass --max for that size`;
  return [
    omissions.length > 0 && `${name} is judged without ${omissions.join(" or ")}`,
    spares && `${name} is judged with room for its ${plural(spares, "spare")}`,
    range && !max && `${name} is taken at its least size, ${plural(range.least, "pod")}. ${growth}`,
    replicas && `${name} has ${replicas} replicas. Each is a gang of its own, and this is the shape of one`,
  ].filter((note) => typeof note === "string");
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
