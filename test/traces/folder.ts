import { existsSync } from "node:fs";
import { join } from "node:path";

const SOURCES = "docs/reference/simulator.md and docs/reference/providers.md say where to get the files.";

/** The path of a public file. Those are not in the repository, so the user has to fetch them. */
export function tracePath(name: string): string {
  const folder = process.env.BERTH_TRACES;
  if (!folder) throw new Error(`Set BERTH_TRACES to the folder that holds the public traces. ${SOURCES}`);
  const path = join(folder, name);
  if (!existsSync(path)) throw new Error(`There is no ${path}. ${SOURCES}`);
  return path;
}
