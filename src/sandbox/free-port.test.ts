import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { claimPort, freePort } from "./free-port.ts";

test("a port on which nothing listens yet is given to no other caller, in any process", async () => {
  const port = await freePort();
  const module = new URL("./free-port.ts", import.meta.url);
  const script = `import { claimPort } from "${module}"; process.stdout.write(String(await claimPort(${port})));`;
  const flags = ["--import=tsx", "--input-type=module", "--eval", script];
  expect((await promisify(execFile)(process.execPath, flags)).stdout).toBe("false");
  expect(await claimPort(port)).toBe(false);
});
