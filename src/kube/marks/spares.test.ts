import { expect, test } from "vitest";
import { pod } from "../../../test/support/manifests.ts";
import { translated } from "../objects.fixture.ts";

const read = (value: string, mark = "berth.dev/spares") =>
  translated(pod("pod", { annotations: { [mark]: value } }));

test.for([0, 2, 1000])("a gang may ask for %i spares", (spares) => {
  expect(read(`${spares}`)).toMatchObject({ marks: { spares }, gate: undefined, warning: undefined });
});

test.for(["1001", "-1", "1.5", "10%", ""])("%j spares hold the gang, and the limit is stated", (value) => {
  expect(read(value).gate.message).toContain("must be a whole number from 0 to 1,000");
});

test("a slip in the mark's name does not leave the gang without them", () => {
  expect(read("2", "berth.dev/spare").gate.message).toContain("Did you mean berth.dev/spares?");
});
