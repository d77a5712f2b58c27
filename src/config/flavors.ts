import { z } from "zod";
import { type Flavor, splitFlavor } from "../core/model/flavors.ts";
import { selectorFor } from "../core/model/labels.ts";
import { resourceOf } from "../engine/pools/pool.ts";
import { Word } from "./outside.ts";
import { NodeSelector } from "./values.ts";

/** The matcher tries a gang on each. */
const MOST_FLAVORS = 64;

export const Flavors = z
  .array(
    z.strictObject({
      name: Word.describe("The name that follows `@`, as in `nvidia.com/gpu@h100`."),
      nodeSelector: NodeSelector.refine(
        (labels) => Object.keys(labels).length > 0,
        "must name a label",
      ).describe("The labels of the flavor's nodes. A node has the first flavor that it matches."),
    }),
  )
  .max(MOST_FLAVORS, `must list at most ${MOST_FLAVORS}`);
type Flavors = z.infer<typeof Flavors>;

/** A resource that the config names, and the keys that lead to it. */
interface Mention {
  readonly resource: string;
  readonly path: readonly (string | number)[];
}

export function checkFlavors(flavors: Flavors, mentions: readonly Mention[], context: z.RefinementCtx): void {
  const refuse = (message: string, ...path: (string | number)[]): void =>
    context.addIssue({ code: "custom", message, path });
  const names = flavors.map(({ name }) => name);
  for (const [i, name] of names.entries())
    if (names.indexOf(name) < i) refuse(`another flavor is called ${name}`, "flavors", i, "name");
  for (const { resource, path } of mentions) {
    const [plain, flavor] = splitFlavor(resource);
    if (flavor === undefined) continue;
    if (plain.startsWith(resourceOf(""))) refuse("a pool is on no node, and so has no flavor", ...path);
    else if (!names.includes(flavor)) refuse(`no flavor is called "${flavor}" under flavors`, ...path);
  }
}

export function flavorsFrom(flavors: Flavors): Flavor[] {
  return flavors.map(({ name, nodeSelector }) => ({ name, selector: selectorFor(nodeSelector) }));
}
