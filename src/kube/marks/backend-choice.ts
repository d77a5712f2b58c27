import { parseDuration } from "../../core/base/duration.ts";
import type { BackendChoice } from "../../engine/ports/cluster.ts";
import { BRIEFED, FLUENCE } from "./coordination.ts";
import type { ReadMark } from "./mark-values.ts";

const RULE = "soonest, cheapest, or cheapest with a longest wait, as in cheapest,2h";

/** Fluence's kubectl plugin reads the policy, and writes the backend that it has picked beside it. */
const SELECT_POLICY = `${FLUENCE}select-policy`;
const SELECTED = `${FLUENCE}backend`;
const POLICIES = new Map<string, BackendChoice["by"]>([
  ["min-queue", "soonest"],
  ["min-cost", "cheapest"],
]);

export function readBackendChoice(read: ReadMark): BackendChoice | undefined {
  const own = read("berth.dev/choose-backend", RULE, choiceIn);
  const steps = textOf(read, SELECT_POLICY)?.split(",") ?? [];
  const rankings = steps
    .map((step) => step.trim())
    .flatMap((step) => (step === "online-only" ? [] : [POLICIES.get(step)]));
  // Part of a policy, without its conditions, could pick the very backend that those rule out.
  const by = rankings.includes(undefined) ? undefined : rankings[0];
  return own ?? (by && { by });
}

/** The backend that Fluence's plugin has picked. A binding writes the same annotation, and that is no request. */
export function readSelectedBackend(read: ReadMark): string | undefined {
  return textOf(read, SELECT_POLICY) && !textOf(read, BRIEFED.backend)
    ? textOf(read, SELECTED) || undefined
    : undefined;
}

function choiceIn(text: string): BackendChoice | undefined {
  const [by, within, ...more] = text.split(",").map((part) => part.trim());
  if (within === undefined) return by === "soonest" || by === "cheapest" ? { by } : undefined;
  const withinMs = parseDuration(within);
  return by === "cheapest" && withinMs && more.length === 0 ? { by, withinMs } : undefined;
}

function textOf(read: ReadMark, name: string): string | undefined {
  return read(name, "text", (text) => text);
}
