import { expect, test } from "vitest";
import { quantityOf, thousandths } from "./thousandths.ts";

test.for(["0", "7", "1500m", "16G", "32Gi", "1001", "640Ti"])(
  "%s is written back as it was read",
  (quantity) => {
    expect(quantityOf(thousandths(quantity))).toBe(quantity);
  },
);
