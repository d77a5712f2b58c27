import { sum } from "../../core/base/collections.ts";
import { partOf, shareOf } from "../../core/devices/share.ts";
import { type DeviceClaim, type DeviceRequest, MOST_PER_CLAIM } from "../../core/model/devices.ts";
import type { Lookup } from "../cache/catalog.ts";
import { CLASS_MODELS, MOST_ON_A_NODE } from "./class-summary.ts";

type Range = Record<"least" | "most", number>;

const NOTHING: Range = { least: 0, most: 0 };

/** What some requests take of each class at the least and at the most, whichever devices they get. */
export function boundsOf(requests: DeviceClaim["requests"], lookup: Lookup): Pick<DeviceClaim, keyof Range> {
  const least: Record<string, number> = {};
  const most: Record<string, number> = {};
  for (const name of new Set(requests.flat().map((request) => request.class))) {
    const ranges = requests.map((all) =>
      all.map((it) => (it.class === name ? rangeOf(it, lookup) : NOTHING)),
    );
    const low = sum(ranges, (all) => Math.min(...all.map((range) => range.least)));
    const high = sum(ranges, (all) => Math.max(...all.map((range) => range.most)));
    if (low > 0) least[name] = low;
    if (high > 0) most[name] = Math.max(low, Math.min(high, MOST_PER_CLAIM));
  }
  return { least, most };
}

function rangeOf(request: DeviceRequest, lookup: Lookup): Range {
  const { class: name, count, admin } = request;
  if (admin) return NOTHING;
  const { least, most } = partRangeOf(request, lookup);
  if (count !== "all") return { least: count * least, most: count * most };
  return { least, most: most * (lookup.get(MOST_ON_A_NODE, "", name) ?? MOST_PER_CLAIM) };
}

/** With no device to go by, only a request that names a capacity is taken to be for a share. */
function partRangeOf({ class: name, capacity }: DeviceRequest, lookup: Lookup): Range {
  const parts = (lookup.get(CLASS_MODELS, "", name) ?? []).flatMap((model) => {
    if (model === "whole") return 1;
    const share = shareOf(model, capacity);
    return share ? partOf(model, share) : [];
  });
  if (parts.length === 0) return { least: capacity ? 0 : 1, most: 1 };
  return { least: Math.min(...parts), most: Math.max(...parts) };
}
