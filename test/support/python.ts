import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { MissingComponent } from "../../src/sandbox/binaries.ts";

/** The folder of the virtualenv that has the vendors' SDKs. */
export function findVirtualenv(): string {
  const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "berth", "python");
  // The install writes this file last.
  if (existsSync(join(folder, "requirements.txt"))) return folder;
  throw new MissingComponent("These tests need the vendors' Python SDKs. Run python/install.");
}
