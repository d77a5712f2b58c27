import { readFileSync } from "node:fs";
import type { V1Job } from "@kubernetes/client-node";
import { parse } from "yaml";

/** It has the documented `podFailurePolicy`. */
export const LICENSED_JOB: V1Job = parse(
  readFileSync(new URL("../../examples/licensed.yaml", import.meta.url), "utf8"),
);
