import type { NetworkInterfaceInfo } from "node:os";
import { expect, test } from "vitest";
import { originOf } from "./advertise.ts";

const LOOPBACK = { family: "IPv4", address: "127.0.0.1", internal: true };
const LINK_LOCAL = { family: "IPv6", address: "fe80::1", internal: false, scopeid: 2 };
const V6 = { family: "IPv6", address: "2001:db8::7", internal: false, scopeid: 0 };
const V4 = { family: "IPv4", address: "192.0.2.7", internal: false };

test.for([
  ["127.0.0.1", [V4], "http://127.0.0.1:80"],
  ["0.0.0.0", [LOOPBACK, V6, V4], "http://192.0.2.7:80"],
  ["0.0.0.0", [LOOPBACK], "http://127.0.0.1:80"],
  ["::", [LOOPBACK, LINK_LOCAL, V6], "http://[2001:db8::7]:80"],
] as const)("a listener on %s among %j is at %s", ([address, all, origin]) => {
  const interfaces = { all: all as unknown as NetworkInterfaceInfo[] };
  expect(originOf({ address, port: 80, family: "" }, false, interfaces)).toBe(origin);
});
