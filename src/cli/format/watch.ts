import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../core/base/duration.ts";
import { cutTo, exitWithReader, terminalWidth } from "./terminal.ts";

const PAUSE_MS = 2 * SECOND;
const CLEAR_SCREEN = "\u001b[H\u001b[J";

/**
 * Shows a text anew until the process is interrupted: in place on a terminal, and elsewhere whenever it has changed.
 * Only the first reading can fail the command. Later failures are shown, since Berth may be restarting.
 */
export async function watch(read: () => Promise<string>): Promise<never> {
  exitWithReader();
  let shown: string | undefined;
  for (let text = await read(); ; text = await read().catch(({ message }: Error) => `berth: ${message}`)) {
    if (process.stdout.isTTY) console.log(CLEAR_SCREEN + toScreen(text, process.stdout.rows || Infinity));
    else if (text !== shown) console.log(`${text}\n`);
    shown = text;
    await sleep(PAUSE_MS);
  }
}

/** The last row is the cursor's. */
function toScreen(text: string, rows: number): string {
  const lines = text.split("\n").map((line) => cutTo(line, terminalWidth()));
  const kept = Math.max(1, rows - 2);
  return (
    lines.length < rows ? lines : [...lines.slice(0, kept), `… and ${lines.length - kept} more lines`]
  ).join("\n");
}
