import {
  type ControlPlane,
  type ControlPlaneOptions,
  startControlPlane,
} from "../../src/sandbox/control-plane.ts";
import { useComponent } from "./component.ts";

/** Runs one control plane for the tests of this file. `setUp` runs once, before the first of them. */
export function useControlPlane(
  options: ControlPlaneOptions = {},
  setUp?: (plane: ControlPlane) => unknown,
): () => ControlPlane {
  return useComponent(() => startControlPlane(options), setUp);
}
