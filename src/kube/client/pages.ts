import type { KubeClient, Measured } from "./client.ts";

interface Page<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[] | null;
}

/** A page is parsed in one go, so its length follows the size of the objects, which varies fifty-fold. */
const PAGE_BYTES = 2 ** 20;
const LENGTHS = { first: 200, least: 20, most: 1000 };

/**
 * The pages of a list, each asked for while the one before is being read. It names no resourceVersion: a stale list
 * from a lagging replica would show booked room as free.
 */
export async function* pagesOf<T>(
  client: KubeClient,
  path: string,
  stopped: AbortSignal,
): AsyncGenerator<Page<T>> {
  const ask = (limit: number, token?: string): Promise<Measured<Page<T>>> => {
    stopped.throwIfAborted();
    const asked = client.getMeasured<Page<T>>(
      withQuery(path, { limit: `${limit}`, ...(token && { continue: token }) }),
    );
    // It may fail before it is awaited, or never be.
    asked.catch(() => {});
    return asked;
  };
  let next: Promise<Measured<Page<T>>> | undefined = ask(LENGTHS.first);
  while (next) {
    const answer: Measured<Page<T>> = await next;
    const page: Page<T> = answer.value;
    const fitting = Math.floor((PAGE_BYTES * (page.items?.length ?? 0)) / answer.length);
    const token = page.metadata.continue;
    next = token ? ask(Math.min(Math.max(fitting, LENGTHS.least), LENGTHS.most), token) : undefined;
    yield page;
  }
}

export function withQuery(path: string, query: Record<string, string>): string {
  return `${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams(query)}`;
}
