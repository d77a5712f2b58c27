import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import type { OpenOptions, Target } from "../../src/store/database/open.ts";
import { openStore } from "../../src/store/open.ts";

export const QUIET: OpenOptions = { log: pino({ level: "silent" }), signal: new AbortController().signal };

/** A store that is closed when the test ends. */
export async function open(target: Target, options: Partial<OpenOptions> = {}) {
  const store = await openStore(target, { ...QUIET, ...options });
  onTestFinished(() => store.close());
  return store;
}

export async function scratchFolder(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "berth-store-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}
