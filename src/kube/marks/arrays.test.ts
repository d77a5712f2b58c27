import { expect, test } from "vitest";
import { job, pod } from "../../../test/support/manifests.ts";
import { gangsIn } from "../manifests/manifest.ts";
import { asOwner, ownedBy, translated } from "../objects.fixture.ts";
import { workloadOf } from "../workloads/feed.fixture.ts";

const ARRAY = { group: "sweep", implicit: true, independent: true, size: { pods: 1 } };
const THEIRS = { "fluxnetes.group-name": "theirs" };

function sweep(annotations = {}, spec = {}) {
  return {
    ...job("sweep", 10, { group: undefined }, { completions: 200, ...spec }),
    metadata: { name: "sweep", annotations },
  };
}

const taskOf = (owner) => translated(ownedBy(owner, pod("pod")), asOwner(owner));

test.for([
  ["with no marks", sweep(), ARRAY],
  ["that runs one task at a time", sweep({}, { parallelism: 1 }), ARRAY],
  ["that declines another scheduler's gang", sweep({ ...THEIRS, "berth.dev/gang": "false" }), ARRAY],
  ["with a group mark", sweep({ "berth.dev/group": "g" }), { group: "g", independent: undefined }],
  ["with another scheduler's mark", sweep(THEIRS), { group: "theirs", independent: undefined }],
  ["marked as a gang", sweep({ "berth.dev/gang": "true" }), { group: "sweep", independent: undefined }],
  ["with a name", sweep({ "berth.dev/name": "n" }), { ...ARRAY, group: "n" }],
  [
    "that is a gang with a name",
    sweep({ "berth.dev/name": "n", "berth.dev/gang": "true" }),
    { group: "n", implicit: true },
  ],
  ["with a name and a group mark", sweep({ "berth.dev/name": "n", "berth.dev/group": "g" }), { group: "g" }],
  ["with one completion", sweep({}, { completions: 1 }), { group: undefined }],
  ["that is not indexed", sweep({}, { completionMode: "NonIndexed" }), { group: undefined }],
])("a Job %s", ([, owner, marks]) => expect(taskOf(owner)).toMatchObject({ marks, gate: undefined }));

test("an array that states a size has forgotten its group", () => {
  expect(taskOf(sweep({ "berth.dev/group-size": "4" })).gate.message).toContain("berth.dev/group is not set");
});

test("only an index that has failed for good is a failed task", () => {
  const status = { succeeded: 64, failed: 9, failedIndexes: "1,3-5" };
  expect(workloadOf({ ...sweep(), status }).tasks).toEqual({ total: 200, succeeded: 64, failed: 4 });
});

test("an array's progress changes nothing that its pods are read with", () => {
  const kept = (owner) => {
    const [source, object] = asOwner(owner);
    return source.keep(object);
  };
  const status = { startTime: "2027-01-15T09:00:00Z", active: 5, succeeded: 195, failedIndexes: "1" };
  const later = { ...sweep({ "berth.dev/excused-pods": "0a1b2c3d" }, { backoffLimit: 1 }), status };
  expect(kept(later)).toEqual(kept(sweep()));
});

test("an array in a file needs room for one task", () => {
  expect(gangsIn(JSON.stringify(sweep()))).toMatchObject([
    { shape: { roles: [{ count: 1 }] }, range: { least: 1, most: 10 } },
  ]);
});
