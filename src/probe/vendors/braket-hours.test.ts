import { expect, test } from "vitest";
import { HOUR } from "../../core/base/duration.ts";
import { hoursOf } from "./braket-hours.ts";

/** In March 2026, whose 2nd is a Monday. */
const time = (text: string) => Date.parse(`2026-03-${text.replace(" ", "T")}Z`);

function hours(windows: string, now: string, status: object = {}) {
  const executionWindows = (windows ? windows.split(", ") : []).map((window) => {
    const [executionDay, windowStartHour, windowEndHour] = window.split(/[ -]/);
    return { executionDay, windowStartHour, windowEndHour };
  });
  const deviceCapabilities = JSON.stringify({ service: { executionWindows } });
  return hoursOf({ deviceStatus: "ONLINE", deviceCapabilities, ...status })(time(now));
}

test.each([
  ["Everyday 09:00-17:00", "04 10:00", true, 2, "04 12:00"],
  ["Everyday 09:00-17:00", "04 16:00", true, 2, "05 10:00"],
  ["Everyday 09:00-17:00", "04 17:00", false, 0, "05 09:00"],
  ["Weekdays 09:00:00-17:00:00", "06 18:00", false, 1, "09 10:00"],
  ["Weekend 09:00-17:00", "04 10:00", false, 9, "08 10:00"],
  ["Friday 22:00-02:00", "07 01:00", true, 2, "13 23:00"],
  ["Friday 22:00-02:00", "06 01:00", false, 0, "06 22:00"],
  ["Everyday 00:00-23:59", "04 23:59:30", true, 48, "06 23:59:30"],
  ["Wednesday 11:00-14:00, Everyday 09:00-12:00", "04 08:00", false, 6, "05 10:00"],
  ["", "04 03:00", true, 1, "04 04:00"],
])("with windows %j, at %s open is %s, and %i hours of work end at %s", (windows, now, open, work, end) => {
  const device = hours(windows, now);
  expect([device.open, device.after(time(now), work * HOUR)]).toEqual([open, time(end)]);
});

test.each([
  ["a stated end", "04 10:00", "MAINTENANCE", "04 20:00", "05 09:00"],
  ["an end that has passed", "04 10:00", "RESERVATION", "04 09:30", undefined],
  ["no end", "04 20:00", "MAINTENANCE", undefined, undefined],
  ["only the windows as its cause", "04 20:00", "OUTSIDE_AVAILABILITY_WINDOW", undefined, "05 09:00"],
  ["a cause that the windows deny", "04 10:00", "OUTSIDE_AVAILABILITY_WINDOW", undefined, undefined],
])("a pause with %s", (_, now, reason, until, resumes) => {
  const deviceStatusReason = { reason, estimatedEndAt: until && new Date(time(until)) };
  const device = hours("Everyday 09:00-17:00", now, { deviceStatus: "PAUSED", deviceStatusReason });
  expect([device.open, device.after(time(now), 0)]).toEqual([false, resumes && time(resumes)]);
});
