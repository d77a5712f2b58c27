import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { findPython } from "../support/python.ts";

const python = await findPython();

test("the hook passes its tests in Python, with the vendors' real SDKs", () => {
  const options = { cwd: "python", encoding: "utf8", timeout: 230_000 } as const;
  const { status, stdout, stderr } = spawnSync(python, ["-m", "pytest", "-q", "--tb=short"], options);
  expect(status, stdout + stderr).toBe(0);
}, 240_000);
