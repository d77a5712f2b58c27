import { SECOND } from "../../core/base/duration.ts";

const QUIET_MS = 2 * SECOND;
const ERASE_LINE = "\r\x1b[K";

interface Progress {
  update(started: number): void;
  clear(): void;
}

/** Says nothing of a short run. A terminal gets one line that is rewritten, and a log a line now and then. */
export function showProgress(label: string, jobs: number): Progress {
  const { stderr } = process;
  // A replay leaves timers no turn, so each update looks at the time.
  let dueAt = Date.now() + QUIET_MS;
  return {
    update(started) {
      if (Date.now() < dueAt) return;
      dueAt = Date.now() + (stderr.isTTY ? SECOND / 5 : 5 * SECOND);
      const counts = `${started.toLocaleString("en")} of ${jobs.toLocaleString("en")}`;
      const line = `${label}: ${counts} jobs started (${Math.floor((100 * started) / jobs)}%)`;
      stderr.write(stderr.isTTY ? ERASE_LINE + line : `${line}\n`);
    },
    clear() {
      if (stderr.isTTY) stderr.write(ERASE_LINE);
    },
  };
}
