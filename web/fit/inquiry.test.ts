import { expect, test, vi } from "vitest";
import { newRole } from "./draft.ts";
import { inFormTerms, inquiryOf } from "./inquiry.ts";

vi.mock("../data/session.ts", () => ({}));
vi.mock("../data/clock.ts", () => ({}));

const draftOf = (...roles) => ({
  namespace: "lab",
  timeLimit: "",
  shapes: roles.map((role) => [{ ...newRole(), ...role }]),
});

test.for([
  ["berth.dev/matlab: 2", "must be written as name=quantity"],
  ["berth.dev/matlab=", "must be written as name=quantity"],
  ["a.io/b=1=2", "must be written as name=quantity"],
  ["cpu=2", "must not name cpu, as “CPU each” gives it"],
  ["a.io/b=1, a.io/b=2", "must not name a.io/b twice"],
])("other requests of %s are refused", ([other, words]) =>
  expect(() => inquiryOf(draftOf({ other }))).toThrow(words),
);

test("shapes are named for what they ask, and alike ones still differ", () => {
  const role = { count: "2", requests: { cpu: " ", "nvidia.com/gpu": "8" }, other: "cpu=500m," };
  expect(inquiryOf(draftOf(role, role)).shapes).toEqual([
    { name: "2 × 8 GPU · 0.5 CPU", roles: [{ count: 2, requests: { "nvidia.com/gpu": "8", cpu: "500m" } }] },
    expect.objectContaining({ name: "2 × 8 GPU · 0.5 CPU (2)" }),
  ]);
});

test.for([
  ["shapes/0/roles/0/requests/memory", { "shapes/0/roles/0/requests/memory": "may not" }],
  ["shapes/0/roles/0/requests/a.io/b", { "shapes/0/roles/0/other": "has a.io/b, which may not" }],
  ["shapes/0/roles", { "shapes/0/roles": "Shape 1 may not" }],
  ["shapes", { shapes: "The shapes may not" }],
])("the server's fault at %s is shown as %o", ([path, shown]) =>
  expect(inFormTerms({ [path]: "may not" }, draftOf({}))).toEqual(shown),
);
