import { expect, test } from "vitest";
import { namedVendor } from "./directory.ts";

test.each([
  [{ BERTH_PROBE_COMMAND: "ask", BERTH_QRMI_TYPE: "braket-gate" }, "command"],
  [{ BERTH_QRMI_TYPE: "braket-gate", BERTH_VENDOR: "ibm" }, "braket"],
  [{ BERTH_QRMI_TYPE: "qiskit-runtime-service", BERTH_VENDOR: "aws" }, "ibm"],
  [{ BERTH_QRMI_TYPE: "pasqal-cloud", BERTH_VENDOR: "Amazon" }, "braket"],
  [{ BERTH_VENDOR: "ionq", BERTH_ARN: "arn:aws:braket:us-east-1::device/qpu/ionq/Forte-1" }, "braket"],
  [{ BERTH_VENDOR: "ionq" }, "ionq"],
  [{ BERTH_QRMI_TYPE: "iqm-server" }, "iqm"],
  [{ BERTH_VENDOR: "rigetti" }, undefined],
])("%o names %s", (variables, vendor) => {
  expect(namedVendor(variables)).toBe(vendor);
});
