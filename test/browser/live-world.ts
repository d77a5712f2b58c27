import { setTimeout as sleep } from "node:timers/promises";
import { pino } from "pino";
import { openAccess } from "../../src/api/access.ts";
import { createApi } from "../../src/api/server.ts";
import { sourcesIn } from "../../src/api/sources.ts";
import type { Archive } from "../../src/engine/ports/store.ts";
import type { World } from "../../src/sim/world.ts";

const TICK_MS = 10;
const NO_PAST: Archive = {
  ended: async () => [],
  history: async () => [],
  mentions: async () => [],
  prune: async () => {},
};

export interface LiveWorld {
  readonly url: string;
  stop(): Promise<void>;
}

/** Serves the real API and dashboard over an in-memory cluster, whose clock keeps up with the wall's. */
export async function serveWorld(
  world: World,
  port = 0,
  shadow = false,
  warnings: string[] = [],
): Promise<LiveWorld> {
  const api = createApi({
    ...sourcesIn(world.scheduler),
    shadow,
    warnings: () => warnings,
    archive: () => NO_PAST,
    access: openAccess("127.0.0.1"),
    log: pino({ level: "silent" }),
  });
  let serving = true;
  const keepUp = async (): Promise<void> => {
    while (serving) await world.run(Date.now()).then(() => sleep(TICK_MS));
  };
  await world.run(Date.now());
  const running = keepUp();
  return {
    url: await api.listen({ host: "127.0.0.1", port }),
    async stop() {
      await api.close();
      serving = false;
      await running;
    },
  };
}
