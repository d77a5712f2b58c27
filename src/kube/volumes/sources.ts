import type { AnySource } from "../cache/catalog.ts";
import { CLAIMS } from "./claim.ts";
import { ATTACHMENTS, CSI_NODES } from "./node-storage.ts";
import { CAPACITIES, CLASSES, DRIVERS } from "./provisioning.ts";
import { VOLUMES } from "./volume.ts";

export const VOLUME_SOURCES: readonly AnySource[] = [
  CLAIMS,
  VOLUMES,
  CLASSES,
  DRIVERS,
  CAPACITIES,
  CSI_NODES,
  ATTACHMENTS,
];
