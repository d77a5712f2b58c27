import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { pino } from "pino";
import { openEmbedded } from "../../src/store/database/embedded.ts";

/** The tests under test/ run `dist/cli/main.js`, as a user does. Types are left to `npm run typecheck`. */
export async function setup(): Promise<(() => Promise<void>) | undefined> {
  // vitest calls this once for each project of a run.
  if (process.env.BERTH_TEST_BLANK_DATA) return;
  await promisify(execFile)("npm", ["run", "--silent", "build"]);
  // For the tests that look into a data folder before its first start.
  const blank = await mkdtemp(join(tmpdir(), "berth-blank-"));
  await (await openEmbedded(blank, pino({ level: "silent" }))).pool.end();
  process.env.BERTH_TEST_BLANK_DATA = blank;
  return () => rm(blank, { recursive: true });
}
