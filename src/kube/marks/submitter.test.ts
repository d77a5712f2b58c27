import { expect, test } from "vitest";
import { job, pod } from "../../../test/support/manifests.ts";
import { asOwner, ownedBy, translated } from "../objects.fixture.ts";
import { SUBMITTED_BY } from "./submitter.ts";

const claiming = pod("pod", { annotations: { [SUBMITTED_BY]: "bob" } });

test.for([
  ["its workload's", { [SUBMITTED_BY]: "oidc:zoë@example.com" }, "oidc:zoë@example.com"],
  ["never its template's", {}, undefined],
  ["nothing that a terminal would act on", { [SUBMITTED_BY]: "\u001b[2Jalice" }, undefined],
])("a pod's submitter is %s", ([, annotations, submitter]) => {
  const owner = { ...job("g", 1), metadata: { name: "g", annotations } };
  expect(translated(ownedBy(owner, claiming), asOwner(owner))).toMatchObject({
    marks: { submitter },
    warning: undefined,
  });
});

test("a pod with no workload names its own", () => expect(translated(claiming).marks.submitter).toBe("bob"));
