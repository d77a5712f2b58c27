import {
  type ControlPlane,
  type ControlPlaneOptions,
  startControlPlane,
} from "../../src/sandbox/control-plane.ts";
import { useComponent } from "./component.ts";

/**
 * Runs one control plane for the tests of this file.
 *
 * Shared set-up belongs in `setUp`, which unlike a `beforeAll` does not run when the tests are skipped.
 */
export function useControlPlane(
  options: ControlPlaneOptions = {},
  setUp?: (plane: ControlPlane) => unknown,
): () => ControlPlane {
  return useComponent(() => startControlPlane(options), setUp);
}
