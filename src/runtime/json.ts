import { mapInSlices, runsOf } from "./time-slices.ts";

/** So many items are written at a time. */
export const JSON_RUN = 100;

/** A list of any length as JSON, in pieces that are to be joined. @param write gives the JSON of a shorter list */
export async function jsonPieces<T>(
  items: readonly T[],
  write: (run: readonly T[]) => string = JSON.stringify,
): Promise<Buffer[]> {
  let written = 0;
  const runs = await mapInSlices(runsOf(items, JSON_RUN), (run) =>
    Buffer.from((written++ > 0 ? "," : "") + write(run).slice(1, -1)),
  );
  return [Buffer.from("["), ...runs, Buffer.from("]")];
}
