import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useComponent } from "../support/component.ts";
import { findVirtualenv } from "../support/python.ts";

const virtualenv = useComponent(async () => ({
  folder: findVirtualenv(),
  crashed: new Promise<Error>(() => {}),
  stop: async () => {},
}));

test("the hook passes its tests in Python, with the real Braket and Qiskit SDKs", () => {
  const pytest = join(virtualenv().folder, "bin", "pytest");
  const options = { cwd: "python", encoding: "utf8", timeout: 110_000 } as const;
  const { status, stdout, stderr } = spawnSync(pytest, ["-q", "--tb=short"], options);
  expect(status, stdout + stderr).toBe(0);
});
