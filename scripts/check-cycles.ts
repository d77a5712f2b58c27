// Fails if files or folders import each other in a circle. Biome sees no cycle between folders, and the
// libraries that do need a newer Node or an older TypeScript than ours.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseSync, Visitor } from "vite";
import { ensure } from "../src/core/base/collections.ts";

const ROOTS = ["src", "web", "bench"];

/** From a file or folder, to another in the same folder, with one import that leads there. */
type Graph = Map<string, Map<string, string>>;

/** Tests are left out: one may use any part of Berth to set its scene, and nothing that ships imports it. */
function sourcesIn(root: string): string[] {
  return readdirSync(root, { recursive: true, encoding: "utf8" })
    .filter((path) => /\.tsx?$/.test(path) && !/\.(test|fixture)\.tsx?$/.test(path))
    .map((path) => join(root, path));
}

/** The project's own files that a file names, in imports of any kind. */
function importsOf(file: string): string[] {
  const found: string[] = [];
  const note = ({ source }: { source: object | null }): void => {
    const path = source && "value" in source ? source.value : undefined;
    if (typeof path === "string" && path.startsWith(".")) found.push(join(dirname(file), path));
  };
  new Visitor({
    ImportDeclaration: note,
    ImportExpression: note,
    TSImportType: note,
    ExportNamedDeclaration: note,
    ExportAllDeclaration: note,
  }).visit(parseSync(file, readFileSync(file, "utf8")).program);
  return found;
}

/**
 * An import counts where its two paths part: one from `src/a/x.ts` to `src/b/c/y.ts` leads from `src/a` to `src/b`.
 * Any cycle of files or of folders then shows as one among the entries of a single folder.
 */
function graphOf(files: readonly string[]): Graph {
  const graph: Graph = new Map();
  for (const file of files) {
    for (const target of importsOf(file)) {
      const [from, to] = [entryOf(file, target), entryOf(target, file)];
      ensure(graph, from, () => new Map()).set(to, `${file} imports ${target}`);
    }
  }
  return graph;
}

/** The widest folder of `path` that does not hold `other`, or else the file itself. */
function entryOf(path: string, other: string): string {
  const parent = dirname(path);
  return parent === "." || other.startsWith(`${parent}/`) ? path : entryOf(parent, other);
}

/** Each cycle is given as the imports that make it. */
function cyclesIn(graph: Graph): string[][] {
  const cycles: string[][] = [];
  const seen = new Set<string>();
  const visit = (entry: string, trail: readonly { entry: string; by: string }[]): void => {
    const start = trail.findIndex((step) => step.entry === entry);
    if (start >= 0) cycles.push(trail.slice(start).map(({ by }) => by));
    if (seen.has(entry)) return;
    seen.add(entry);
    for (const [next, by] of graph.get(entry) ?? []) visit(next, [...trail, { entry, by }]);
  };
  for (const entry of graph.keys()) visit(entry, []);
  return cycles;
}

for (const cycle of cyclesIn(graphOf(ROOTS.flatMap(sourcesIn)))) {
  console.error(["Import cycle:", ...cycle].join("\n  "));
  process.exitCode = 1;
}
