import { expect, test } from "vitest";
import { proxyFor } from "./network.ts";

const PROXY = "http://proxy:3128";

test.each([
  ["https://api.example", { HTTPS_PROXY: PROXY }, PROXY],
  ["https://api.example", { HTTP_PROXY: PROXY }, undefined],
  ["http://api.example", { HTTP_PROXY: "proxy:3128" }, PROXY],
  ["https://api.example", { https_proxy: PROXY, HTTPS_PROXY: "other:1" }, PROXY],
  ["https://api.example", { ALL_PROXY: PROXY }, PROXY],
])("%s with %o goes through %s", (url, variables, proxy) => {
  expect(proxyFor(new URL(url), variables)).toBe(proxy);
});

test.each([
  ["*", "api.example", true],
  ["other, Example", "api.example", true],
  [".api.example", "api.example", true],
  ["pi.example,", "api.example", false],
  ["api.example:8443", "api.example:8443", true],
  ["api.example:8443", "api.example", false],
  ["10.0.0.0/8", "10.1.2.3", true],
  ["10.0.0.0/8", "11.1.2.3", false],
  ["10.0.0.0/8,10.0.0.0/99", "api.example", false],
  ["::1", "[::1]", true],
])("NO_PROXY=%s covers %s: %s", (NO_PROXY, host, covered) => {
  expect(proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(
    covered ? undefined : PROXY,
  );
});
