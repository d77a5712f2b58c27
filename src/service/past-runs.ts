import type { RunTimes } from "../engine/group/run-times.ts";
import type { Archive, Bookmark } from "../engine/ports/store.ts";

const PAGE = 500;
const MOST_PAGES = 20;

/**
 * Teaches the model of run times what the store remembers. It resolves once the latest runs are in, since the first
 * plan waits for it, and reads the older ones afterwards.
 */
export async function learnPastRuns(
  archive: Pick<Archive, "ended">,
  runTimes: RunTimes,
  signal: AbortSignal,
  onError: (error: unknown) => void,
): Promise<void> {
  const learnPage = async (after?: Bookmark): Promise<Bookmark | undefined> => {
    const groups = await archive.ended({ state: "finished", after, limit: PAGE });
    for (const group of groups.toReversed()) runTimes.learn(group);
    return groups[PAGE - 1];
  };
  let last = await learnPage();
  const learnRest = async (): Promise<void> => {
    for (let pages = 1; last && pages < MOST_PAGES && !signal.aborted; pages++) last = await learnPage(last);
  };
  learnRest().catch(onError);
}
