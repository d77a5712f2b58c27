/** A time that is unknown, or never comes, is null in a row. */
export function toColumn(time: number | undefined): Date | null {
  return time === undefined || time === Infinity ? null : new Date(time);
}
