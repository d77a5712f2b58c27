import { expect, test } from "vitest";
import { pod } from "../../../test/support/manifests.ts";
import { ownedBy, stored, translated } from "../objects.fixture.ts";
import { CLAIMS } from "../volumes/claim.ts";

const claim = (name, ...accessModes) => [CLAIMS, stored({ metadata: { name }, spec: { accessModes } })];
const mounting = (claimName) => [{ name: "data", persistentVolumeClaim: { claimName } }];

test.for([
  ["has no volume", "Job", [], false],
  ["has a volume that many nodes write", "Job", mounting("shared"), false],
  ["has a ReadWriteOnce volume", "Job", mounting("once"), true],
  ["has a ReadWriteOncePod volume", "Job", mounting("solo"), true],
  ["has a claim that Berth does not know", "Job", mounting("missing"), true],
  ["is a StatefulSet's", "StatefulSet", [], true],
])("whether a pod must be unique that %s", ([, kind, volumes, unique]) => {
  const owned = ownedBy(
    { apiVersion: "v1", kind, metadata: { name: "owner" } },
    pod("pod", { spec: { nodeName: "n", volumes } }),
  );
  const deleted = { ...owned, metadata: { ...owned.metadata, deletionTimestamp: "2026-01-01T00:00:00Z" } };
  const claims = [
    claim("shared", "ReadWriteMany"),
    claim("once", "ReadWriteOnce"),
    claim("solo", "ReadWriteOncePod"),
  ];
  expect(translated(deleted, ...claims).unique).toBe(unique);
});
