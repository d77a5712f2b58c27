import { formatDuration } from "../core/base/duration.ts";
import { atOnce } from "../core/base/steps.ts";
import { formatDevices } from "../core/devices/device-text.ts";
import type { Reason } from "../core/model/reasons.ts";
import { compareStanding } from "../core/timeline/booking.ts";
import type { Clock } from "../engine/ports/clock.ts";
import type { GroupView, Queue } from "../engine/ports/view.ts";

/** A group that waits for one of these could run here, in its turn. */
const TURN_WILL_COME: readonly Reason[] = ["Resources", "Reserved", "InLine"];

const NAMES = new Intl.ListFormat("en-GB");

/** Tells what the scheduler does, a line at a time. Returns the way to stop. */
export function narrate(queue: Queue, clock: Clock, say: (line: string) => void): () => void {
  const began = clock.now();
  const reasons = new Map<number, string>();
  const tell = ({ name }: GroupView, text: string): void =>
    say(`${formatDuration(clock.now() - began).padStart(6)}  ${name.padEnd(12)} ${text}`);

  return queue.subscribe(({ groups, history }) => {
    for (const { groupId, event, message } of history) {
      const group = groups.find(({ id }) => id === groupId)!;
      if (event === "Started") tell(group, `${howStarted(group, atOnce(queue.list()).groups)} ${message}`);
      else if (event !== "Queued") tell(group, `${event}. ${message}`);
      for (const { name, devices } of event === "Started" ? queue.members(groupId) : [])
        if (devices) tell(group, `Pod ${name} gets ${formatDevices(devices)}.`);
    }
    for (const group of groups) {
      const { id, wait, estimate, progress } = group;
      // Not worth a line: pods and their claims are made in a few batches, and a probe takes a moment to report.
      const assembling =
        wait?.reason === "WaitingForPods" || wait?.message.includes("has not been made into a claim");
      if (!wait || assembling || (wait.reason === "WaitingForTask" && !progress)) {
        reasons.delete(id);
      } else if (reasons.get(id) !== wait.reason) {
        reasons.set(id, wait.reason);
        const due = estimate?.reserved
          ? ` Reserved to start in ${formatDuration(estimate.at - clock.now())}.`
          : "";
        tell(group, `${wait.message}${due}`);
      }
    }
  });
}

function howStarted(group: GroupView, line: readonly GroupView[]): string {
  const standing = ({ priority, sequence = 0 }: GroupView) => ({ priority, sequence });
  const overtaken = line.filter(
    (other) => wantsItsTurn(other) && compareStanding(standing(other), standing(group)) < 0,
  );
  return overtaken.length > 0
    ? `Backfilled ahead of ${NAMES.format(overtaken.map(({ name }) => name))}.`
    : "Started.";
}

/** Nobody is backfilled ahead of a group that cannot start at all. */
function wantsItsTurn({ state, wait, estimate }: GroupView): boolean {
  return state === "queued" && (estimate !== undefined || TURN_WILL_COME.some((it) => it === wait?.reason));
}
