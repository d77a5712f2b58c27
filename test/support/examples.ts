import { readFileSync } from "node:fs";
import type { V1Job } from "@kubernetes/client-node";
import { parseAllDocuments } from "yaml";

/** Those in one file of examples/. */
export function exampleJobs(file: string): V1Job[] {
  const text = readFileSync(new URL(`../../examples/${file}`, import.meta.url), "utf8");
  return parseAllDocuments(text).map((document) => document.toJS());
}

/** It has the documented `podFailurePolicy`. */
export const LICENSED_JOB = exampleJobs("licensed.yaml")[0]!;
