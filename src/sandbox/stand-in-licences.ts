import { SECOND } from "../core/base/duration.ts";
import type { Clock } from "../engine/ports/clock.ts";
import type { Queue } from "../engine/ports/view.ts";

const TOTAL = 4;
const RETURN_AFTER_MS = 12 * SECOND;

/** Its figures stay true, as no container runs that could check a licence out. */
export const LICENCE_POOL = {
  name: "stand-in-licences",
  type: "matlab",
  push: { ttl: "365d", checkoutWithin: "365d" },
};

/** Stands in for the monitor of a licence server: desktops have three licences, and soon give two back. */
export function playLicenceServer(queue: Queue, clock: Clock): void {
  const report = (sequence: number, inUse: number) =>
    queue.push(LICENCE_POOL.name, { sequence, total: TOTAL, inUse });
  if (!queue.pools().some(({ name }) => name === LICENCE_POOL.name)) return;
  report(1, 3);
  clock.at(clock.now() + RETURN_AFTER_MS, () => report(2, 1));
}
