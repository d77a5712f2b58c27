import { setFlagsFromString } from "node:v8";

/**
 * Much of what the first cycle makes lives long, so V8 would put all later objects of the same kinds straight into
 * the old generation. Those die within a cycle, and collecting them there nearly doubles the slowest cycles.
 */
export function tuneCollector(): void {
  setFlagsFromString("--no-allocation-site-pretenuring");
}
