import { spawn } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";

/** Waits for our end of its stdin to close, and a moment more for whatever writes in the folder to die. */
const SWEEP = 'read -r _; sleep 1; rm -rf -- "$1"';

export interface ScratchFolder {
  readonly path: string;
  remove(): Promise<void>;
}

/** A private folder, named as by `mkdtemp`, that goes when this process ends in any way, if not before. */
export async function makeScratchFolder(prefix: string): Promise<ScratchFolder> {
  const path = await mkdtemp(prefix);
  const sweeper = spawn("/bin/sh", ["-c", SWEEP, "sh", path], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  sweeper.unref();
  return {
    path,
    async remove() {
      await rm(path, { recursive: true, force: true });
      sweeper.kill();
    },
  };
}
