import { setFlagsFromString } from "node:v8";

/**
 * Node 20 optimises a function after very few calls. Over the first few thousand pods that takes more CPU than the pods
 * do, just when the API server needs it. Later versions have a cheaper compiler for that, and not this flag.
 */
export function tuneCompiler(): void {
  if (process.versions.v8.startsWith("11.")) setFlagsFromString("--interrupt-budget=250000");
}
