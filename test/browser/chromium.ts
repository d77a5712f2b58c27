import { existsSync } from "node:fs";
import { type Browser, chromium } from "playwright-core";
import { MissingComponent } from "../../src/sandbox/binaries.ts";

const EXECUTABLE = process.env.CHROMIUM ?? "/usr/bin/chromium";

export async function launchChromium(): Promise<Browser> {
  if (!existsSync(EXECUTABLE)) {
    throw new MissingComponent(`There is no ${EXECUTABLE}: install Chromium, or set CHROMIUM to its path.`);
  }
  // Chromium's own calls home go nowhere.
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath: EXECUTABLE, args });
}
