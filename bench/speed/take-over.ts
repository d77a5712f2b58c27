import type { Berth } from "../../test/support/berth.ts";
import { Arena, NODES } from "./arena.ts";
import { BUILDS, launchBerth } from "./contenders.ts";
import { against, median, spread } from "./figures.ts";
import { BACKLOG } from "./throughput.ts";

/** From a standby's winning the election to its first binding, with a backlog that the last leader has stored. */
export async function* takeOver(rounds: number): AsyncGenerator<string> {
  yield `${NODES} nodes and ${BACKLOG.pods} waiting pods, from the election to the first binding`;
  for (const [name, folder] of BUILDS) {
    const seconds: number[] = [];
    for (let round = 0; round < rounds; round++) seconds.push((await measure(folder)) / 1000);
    yield `${name}: ${spread(seconds, 2)} s ${against("1 s", median(seconds) <= 1)}`;
  }
}

function measure(folder: string): Promise<number> {
  return Arena.use(async (arena) => {
    const { plane, databaseUrl } = arena;
    const terms = { databaseUrl, build: { folder } };
    // It may use no node, so it leaves the whole backlog to its successor.
    const leader = await launchBerth(plane, { ...terms, config: { nodeSelector: { nowhere: "true" } } });
    let standby: Berth | undefined;
    try {
      await leader.ready();
      standby = await launchBerth(plane, terms);
      await standby.process.said(/standing by/);
      await arena.createGangs(BACKLOG.pods, BACKLOG.gang);
      await leader.group(`gang-${BACKLOG.pods / BACKLOG.gang - 1}`, { state: "queued" });
      await leader.kill("SIGTERM");
      await arena.bound(1);
      const [, electedAt] = await standby.process.said(/"time":(\d+).*"msg":"leading"/);
      return performance.timeOrigin + Math.min(...arena.boundAt) - Number(electedAt);
    } finally {
      await Promise.all([leader.stop(), standby?.stop()]);
    }
  });
}
