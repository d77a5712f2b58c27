import { SECOND } from "../../src/core/base/duration.ts";
import { Cell } from "./cell.ts";

/** A `Date` header has only whole seconds, and takes a moment to arrive. */
const TOLERANCE_MS = 3 * SECOND;

let skewMs = 0;

/** The server's time, once a second. */
export const clock = new Cell(Date.now());

const tick = (): void => clock.set(Date.now() + skewMs);
setInterval(() => document.hidden || tick(), SECOND);

/** Every time shown is the server's, so a viewer's clock that is wrong must not shift them. */
export function setClockBy(response: Response): void {
  const seenMs = Date.parse(response.headers.get("date") ?? "") + SECOND / 2 - Date.now();
  if (Math.abs(seenMs - skewMs) > TOLERANCE_MS) skewMs = seenMs;
  tick();
}
