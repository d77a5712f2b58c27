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
  // A copy of a blank database takes a fraction of the time that making one does.
  const blank = await mkdtemp(join(tmpdir(), "berth-blank-"));
  await Promise.all([
    promisify(execFile)("npm", ["run", "--silent", "build", "--", "--noCheck"]),
    openEmbedded(blank, pino({ level: "silent" })).then(({ pool }) => pool.end()),
  ]);
  process.env.BERTH_TEST_BLANK_DATA = blank;
  return () => rm(blank, { recursive: true });
}
