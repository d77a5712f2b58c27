import { afterEach, expect, it, vi } from "vitest";
import { MINUTE } from "../../core/base/duration.ts";
import { LogThrottle } from "./log-throttle.ts";

afterEach(() => vi.useRealTimers());

it("lets through five different messages a minute", () => {
  const throttle = new LogThrottle();
  const allowed = (messages: string) => [...messages].filter((message) => throttle.allows(message)).join("");
  expect(allowed("ababcdefg")).toBe("abcde");
  vi.setSystemTime(Date.now() + MINUTE);
  expect(allowed("aag")).toBe("ag");
});
