import type { AnySource } from "../cache/catalog.ts";
import { CLAIMS } from "./claim.ts";
import { ATTACH_LIMITS, ATTACHMENTS } from "./node-storage.ts";
import { CAPACITIES, CLASSES, DRIVERS } from "./provisioning.ts";
import { VOLUMES } from "./volume.ts";

export const VOLUME_SOURCES: readonly AnySource[] = [
  CLAIMS,
  VOLUMES,
  CLASSES,
  DRIVERS,
  CAPACITIES,
  ATTACH_LIMITS,
  ATTACHMENTS,
];
