import { SECOND } from "../../core/base/duration.ts";
import { causeOf } from "../../core/base/errors.ts";
import { waitFor } from "../../core/model/reasons.ts";
import type { Group } from "../group/group.ts";
import type { Uses } from "../state/state.ts";

/** A group that Berth has failed to handle is looked at again after this long. */
const FAULT_RETRY_MS = 10 * SECOND;

/** Takes one step for a group. If that throws, the group keeps what it has, and asks for nothing more for a while. */
export function contain(
  state: Uses<"line" | "agenda" | "incomplete" | "onFault">,
  group: Group | undefined,
  step: () => void,
): void {
  try {
    step();
  } catch (error) {
    const { line, agenda, incomplete, onFault, now } = state;
    onFault(error);
    if (!group) return;
    const message = `Berth failed to handle it, and will try again: ${causeOf(error)}`;
    line.ask(group, [], waitFor("BackingOff", message));
    incomplete.delete(group);
    agenda.postpone(group, now + FAULT_RETRY_MS);
  }
}
