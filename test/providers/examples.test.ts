import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { type Kind, parseProviderConfig } from "../../src/providers/config.ts";
import { ec2Spot } from "../../src/providers/kinds/ec2-spot.ts";
import { flexlm } from "../../src/providers/kinds/flexlm.ts";

// The manual's pools have these names in their URLs.
test.for<[string, string, Kind]>([
  ["flexlm", "matlab", flexlm],
  ["ec2-spot", "workers", ec2Spot],
])("examples/providers/%s.yaml serves %s", ([name, feature, kind]) => {
  const text = readFileSync(new URL(`../../examples/providers/${name}.yaml`, import.meta.url), "utf8");
  expect([...parseProviderConfig(kind, text).supplies.keys()]).toEqual([feature]);
});
