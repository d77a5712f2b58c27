import { existsSync, readFileSync } from "node:fs";

interface Manifest {
  readonly version: string;
  readonly description: string;
  readonly dependencies: Readonly<Record<string, string>>;
}

/** Searched for, since this code runs from the sources, from the bundle and from the benchmarks' build. */
const ROOT = rootAbove(new URL(".", import.meta.url));

export const MANIFEST: Manifest = JSON.parse(readFileSync(packageFile("package.json"), "utf8"));

/** A file that is installed with Berth, by its path from the package's root. */
export function packageFile(path: string): URL {
  return new URL(path, ROOT);
}

function rootAbove(folder: URL): URL {
  if (existsSync(new URL("package.json", folder))) return folder;
  if (folder.pathname === "/") throw new Error(`there is no package.json above ${import.meta.url}`);
  return rootAbove(new URL("..", folder));
}
