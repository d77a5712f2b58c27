import type { Device } from "../model/devices.ts";

export type Described = Pick<Device, "driver" | "attributes" | "capacity" | "shareable">;

/** Whether a device satisfies a CEL selector, or why that has no answer. */
export function evaluateSelector(
  expression: string,
  device: Described,
): boolean | { readonly error: string } {
  return { error: `${expression} ${device.driver}` };
}
