import {
  claimTemplate,
  DRIVER,
  deviceClass,
  fromTemplates,
  gpus,
  request,
  resourceSlice,
} from "../../test/support/devices.ts";
import { GPU, type Shape } from "../../test/support/manifests.ts";
import { CLAIMED, GPUS_PER_NODE } from "./witness.ts";

export const GPU_COUNTS = [1, 2, 4, 8];
const GPUS_PER_SOCKET = 4;

/** The class backs the plain resource too, so any gang may land on a node with a slice. */
export const CLASS = deviceClass("gpu", { extendedResourceName: GPU });

/** A count does not say which devices share a socket, so those claims take Berth's other way to place. */
export const TEMPLATES = GPU_COUNTS.map((count) =>
  claimTemplate(`gpus-${count}`, {
    requests: [request({ count })],
    constraints: count > 1 && count <= GPUS_PER_SOCKET ? [{ matchAttribute: `${DRIVER}/socket` }] : [],
  }),
);

export function sliceOf(node: string): object {
  const socketOf = (i: number): object => ({
    attributes: { socket: { int: Math.floor(i / GPUS_PER_SOCKET) } },
  });
  return resourceSlice(node, gpus(GPUS_PER_NODE, socketOf));
}

/** For pods that each have a claim for so many GPUs. */
export function claiming(count: number): Shape {
  return { labels: { [CLAIMED]: `${count}` }, spec: fromTemplates(`gpus-${count}`) };
}
