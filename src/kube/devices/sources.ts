import type { Catalog } from "../cache/catalog.ts";
import type { Watch } from "../client/watch.ts";
import { SLICE_OBJECTS } from "./api.ts";
import { DEVICE_CLASSES } from "./classes.ts";
import { SliceFeed } from "./slice-feed.ts";
import { TAINT_RULES } from "./taint-rules.ts";

/** Fills the catalog with what `translateNode` needs in order to give nodes their devices. */
export function followDevices(catalog: Catalog): Watch[] {
  return [
    ...[DEVICE_CLASSES, ...TAINT_RULES].map((source) => catalog.follow(source)),
    catalog.watch(SLICE_OBJECTS, new SliceFeed(catalog)),
  ];
}
