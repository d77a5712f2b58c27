/** What a trace may hold. Past these a run would end for want of memory, long after it began. */
export const MOST = {
  bytes: 128 * 2 ** 20,
  lines: 1_000_000,
  rowCharacters: 64_000,
  nodes: 100_000,
  /** On one node. */
  sharedGpus: 32,
  podsPerJob: 100_000,
  pods: 20_000_000,
} as const;

export function tooMany(what: string, most: number): Error {
  return new Error(`more than ${most.toLocaleString("en")} ${what}, which is the limit`);
}
