import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

test("npx in a clone that is built does not build it again, and an install does", () => {
  const clone = mkdtempSync(join(tmpdir(), "berth-prepare-"));
  onTestFinished(() => rmSync(clone, { recursive: true }));
  const files = {
    "package.json": JSON.stringify({
      name: "berth",
      version: "0.0.0",
      type: "module",
      bin: { berth: "dist/cli/main.js" },
      scripts: { prepare: "node prepare.js", build: "touch rebuilt" },
    }),
    "dist/cli/main.js": "#!/bin/sh\necho ran\n",
    "node_modules/.bin/tsc": "",
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(clone, path)), { recursive: true });
    writeFileSync(join(clone, path), text, { mode: 0o755 });
  }
  copyFileSync("scripts/prepare.js", join(clone, "prepare.js"));
  const env = { PATH: process.env.PATH, HOME: clone, npm_config_offline: "true" };
  const options = { cwd: clone, env, encoding: "utf8", stdio: "pipe" };

  expect(execFileSync("npx", ["berth"], options)).toBe("ran\n");
  expect(existsSync(join(clone, "rebuilt"))).toBe(false);
  execFileSync("node", ["prepare.js"], { ...options, env: { ...env, npm_command: "install" } });
  expect(existsSync(join(clone, "rebuilt"))).toBe(true);
});
