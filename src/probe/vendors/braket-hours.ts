import type { GetDeviceResponse } from "@aws-sdk/client-braket";
import { z } from "zod";
import { DAY, HOUR, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Hours } from "./vendor.ts";

const DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const HORIZON_MS = 366 * DAY;

/** Since midnight, UTC. */
const TimeOfDay = z
  .string()
  .regex(/^\d\d:\d\d/)
  .transform((text) => {
    const [hours = 0, minutes = 0, seconds = 0] = text.split(":").map((part) => Number.parseInt(part, 10));
    return hours * HOUR + minutes * MINUTE + seconds * SECOND;
  });

const Window = z.object({ executionDay: z.string(), windowStartHour: TimeOfDay, windowEndHour: TimeOfDay });
type Window = z.infer<typeof Window>;

const Capabilities = z.object({ service: z.object({ executionWindows: z.array(Window).default([]) }) });
const ALWAYS: Window = { executionDay: "Everyday", windowStartHour: 0, windowEndHour: DAY };

type Device = Pick<GetDeviceResponse, "deviceStatus" | "deviceStatusReason" | "deviceCapabilities">;

/** Reads a device's execution windows and status, and answers for any time shortly after. */
export function hoursOf(device: Device): (now: number) => Hours {
  const { executionWindows } = Capabilities.parse(JSON.parse(device.deviceCapabilities!)).service;
  const windows = executionWindows.length > 0 ? executionWindows : [ALWAYS];
  const inWindow = (now: number): boolean => afterWork(windows, now, 0) === now;

  /** From when only the windows matter. */
  function resumesAt(now: number): number | undefined {
    if (device.deviceStatus === "ONLINE") return now;
    const { reason, estimatedEndAt } = device.deviceStatusReason ?? {};
    if (estimatedEndAt && estimatedEndAt.getTime() > now) return estimatedEndAt.getTime();
    return reason === "OUTSIDE_AVAILABILITY_WINDOW" && !inWindow(now) ? now : undefined;
  }

  return (now) => ({
    open: device.deviceStatus === "ONLINE" && inWindow(now),
    after(from, workMs) {
      const start = resumesAt(from);
      return start === undefined ? undefined : afterWork(windows, start, workMs);
    },
  });
}

/** The first open moment at which `workMs` of open time have passed since `from`. */
function afterWork(windows: readonly Window[], from: number, workMs: number): number | undefined {
  let time = from;
  let left = workMs;
  // From yesterday, whose window may run past midnight.
  for (let day = from - (from % DAY) - DAY; day < from + HORIZON_MS; day += DAY) {
    for (const [start, end] of openings(windows, day)) {
      time = Math.max(time, start);
      if (time + left < end) return time + left;
      left -= Math.max(0, end - time);
      time = Math.max(time, end);
    }
  }
  return undefined;
}

function openings(windows: readonly Window[], midnight: number): (readonly [start: number, end: number])[] {
  const weekday = new Date(midnight).getUTCDay();
  const names = ["Everyday", DAYS[weekday], weekday % 6 === 0 ? "Weekend" : "Weekdays"];
  return windows
    .filter(({ executionDay }) => names.includes(executionDay))
    .map(({ windowStartHour: start, windowEndHour }) => {
      // A day's end is written 23:59 or 23:59:59, and the device does not close for that minute.
      const end = windowEndHour >= DAY - MINUTE ? DAY : windowEndHour;
      return [midnight + start, midnight + (end < start ? end + DAY : end)] as const;
    })
    .sort(([a], [b]) => a - b);
}
