import { z } from "zod";
import type { Labels } from "../core/model/labels.ts";
import { DEVICE, MOST_UNITS, NAMESAKE_TYPE } from "../kube/marks/pool-names.ts";
import { readYaml, readYamlDocuments } from "../yaml/read.ts";
import { Attribute, Word } from "./outside.ts";

const COUNT_RULE = `must be a whole number up to ${MOST_UNITS.toLocaleString("en")}`;

const Attributes = z.record(Attribute, z.string("must be text or a number"));

/** A key with nothing after it is a key left out. */
const orEmpty = <T extends z.ZodType>(schema: T) =>
  z.preprocess((value) => (value === "" ? undefined : value), schema.optional());

interface Tree {
  readonly type: string;
  readonly name?: string;
  readonly count?: number;
  readonly attributes?: string | Labels;
  readonly with?: readonly Tree[];
}

const Tree: z.ZodType<Tree> = z.strictObject({
  type: Word,
  name: orEmpty(Word),
  count: orEmpty(
    z
      .string(COUNT_RULE)
      .regex(/^\d+$/, COUNT_RULE)
      .transform(Number)
      .pipe(z.number().max(MOST_UNITS, COUNT_RULE)),
  ),
  parent: orEmpty(z.literal("cluster", "must be cluster, since a pool belongs to no node")),
  attributes: orEmpty(
    z.union([z.string(), Attributes], "must be a map of names to values, or the name of one"),
  ),
  with: orEmpty(z.array(z.lazy(() => Tree))),
});

const Resources = z.strictObject({
  resources: orEmpty(z.array(Tree)),
  attributes: orEmpty(z.record(z.string(), Attributes)),
});

/** Fluence ships the file inside a ConfigMap, which may have other objects beside it. */
const Wrapped = z.object({ kind: z.literal("ConfigMap"), data: z.object({ "resources.yaml": z.string() }) });

interface Level {
  readonly type: string;
  readonly capacity: number;
  readonly attributes: Labels;
}

/** The pools that Fluence's `resources.yaml` describes, as Berth's config would write them. Throws a `ZodError`. */
export function fluencePools(text: string): (Level & { name: string })[] {
  // Every value is read as text, so that a version such as 1.10 stays as it was written.
  const dialect = { schema: "failsafe" } as const;
  const wrapped = readYamlDocuments(text, dialect).flatMap((it) => Wrapped.safeParse(it).data ?? []);
  if (wrapped.length > 1) throw new Error(`it has ${wrapped.length} ConfigMaps with a resources.yaml`);
  if (wrapped[0]) return fluencePools(wrapped[0].data["resources.yaml"]);
  const document = readYaml(text, dialect) ?? {};

  const { resources = [], attributes: sets = {} } = Resources.parse(document);
  return resources.flatMap((tree, i) => {
    const device =
      tree.name ?? `${tree.type}${resources.slice(0, i).filter(({ type }) => type === tree.type).length}`;
    const levels = levelsOf(tree, {}, sets);
    const namesake = levels.find(({ type }) => type === NAMESAKE_TYPE) ?? levels[0];
    return levels.map((level, n) => {
      const alike = levels.slice(0, n).filter(({ type }) => type === level.type).length;
      const name = level === namesake ? device : `${device}.${level.type}${alike ? `-${alike + 1}` : ""}`;
      return { ...level, name, attributes: { ...level.attributes, [DEVICE]: device } };
    });
  });
}

/** A level inherits the attributes above it, and drops one by leaving it empty. A count of 0 means 1. */
function levelsOf(tree: Tree, inherited: Labels, sets: Readonly<Record<string, Labels>>): Level[] {
  const own = typeof tree.attributes === "string" ? setNamed(tree.attributes, sets) : tree.attributes;
  const attributes = Object.fromEntries(
    Object.entries({ ...inherited, ...own }).filter(([, value]) => value),
  );
  return [
    { type: tree.type, capacity: tree.count || 1, attributes },
    ...(tree.with ?? []).flatMap((child) => levelsOf(child, attributes, sets)),
  ];
}

function setNamed(name: string, sets: Readonly<Record<string, Labels>>): Labels {
  const set = Object.hasOwn(sets, name) ? sets[name] : undefined;
  if (set) return set;
  throw new Error(`a resource has the attributes "${name}", but the top-level attributes have no such key`);
}
