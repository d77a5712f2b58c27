import { existsSync } from "node:fs";
import { type Browser, chromium } from "playwright-core";
import { MissingComponent } from "../../src/sandbox/toolset.ts";

const EXECUTABLE = process.env.CHROMIUM ?? "/usr/bin/chromium";

/** conda-forge has no Chromium, so this is the one program that the user installs. */
export function findChromium(): string {
  if (!existsSync(EXECUTABLE)) {
    throw new MissingComponent(`There is no ${EXECUTABLE}: install Chromium, or set CHROMIUM to its path.`);
  }
  return EXECUTABLE;
}

export async function launchChromium(): Promise<Browser> {
  // Chromium's own calls home go nowhere.
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath: findChromium(), args });
}
