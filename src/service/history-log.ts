import type { Logger } from "pino";
import type { Update } from "../engine/ports/view.ts";
import { SlicedQueue } from "../runtime/time-slices.ts";

/** Gives the listener that logs what happens to groups. One cycle can have tens of thousands of lines. */
export function historyLogger(log: Logger): (update: Update) => void {
  const queue = new SlicedQueue((err) => log.error({ err }, "cannot log a cycle's history"));
  function* write({ groups, history }: Update): Generator<void> {
    const names = new Map(groups.map(({ id, namespace, name }) => [id, `${namespace}/${name}`]));
    for (const { groupId, event, message } of history)
      yield log.info({ group: names.get(groupId), event }, message);
  }
  return (update) => {
    // The cycle's bindings go out first.
    if (update.history.length > 0) setImmediate(() => queue.add(write(update)));
  };
}
