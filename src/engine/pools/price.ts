import { type Labels, labelOf } from "../../core/model/labels.ts";

/** Berth cannot know how many a task will ask for. */
const ASSUMED_SHOTS = 1000;

/** A pool's attribute `price`, or else its cost as Fluence's files state it: whole, or by task and by shot. */
export function priceOf(attributes: Labels): number | undefined {
  const amount = (name: string): number | undefined => {
    const text = labelOf(attributes, name) ?? labelOf(attributes, name.replaceAll("_", "-"));
    const value = Number(text?.trim() || Number.NaN);
    return Number.isFinite(value) ? value : undefined;
  };
  const [task, shot] = [amount("cost_per_task"), amount("cost_per_shot")];
  const inParts = (task ?? shot) === undefined ? undefined : (task ?? 0) + ASSUMED_SHOTS * (shot ?? 0);
  return amount("price") ?? amount("cost_usd") ?? inParts;
}
