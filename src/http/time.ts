/** RFC 3339 has four digits for the year, which an estimate behind very long limits can pass. */
export const LAST_TIME = Date.parse("9999-12-31T23:59:59Z");

export function time(ms: number): string {
  return new Date(Math.min(ms, LAST_TIME)).toISOString();
}
