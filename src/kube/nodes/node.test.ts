import { expect, test } from "vitest";
import { translateNode, trimNode } from "./node.ts";

const [EARLIER, LATER] = ["2030-01-01T00:00:00Z", "2030-01-02T00:00:00Z"];
const NO_OBJECTS = { get: () => undefined, all: () => [] };

test.for<[string, string, string[], string?]>([
  ["is ready", "True", []],
  ["is under pressure", "True", ["disk-pressure"]],
  ["is not ready", "Unknown", ["network-unavailable"], EARLIER],
  ["is ready again, and still tainted", "True", ["unreachable"], EARLIER],
  ["has lost its network", "True", ["network-unavailable"], LATER],
])("when the outage began of a node that %s", ([, ready, taints, since]) => {
  const conditions = [
    { type: "NetworkUnavailable", status: "True", lastTransitionTime: LATER },
    { type: "Ready", status: ready, lastTransitionTime: EARLIER },
  ];
  const node = {
    metadata: { uid: "1", resourceVersion: "1", name: "n0" },
    spec: { taints: taints.map((name) => ({ key: `node.kubernetes.io/${name}`, effect: "NoSchedule" })) },
    status: { conditions },
  };
  expect(translateNode(trimNode(node), NO_OBJECTS).downSince).toBe(since && Date.parse(since));
});
