import { appendFile, chmod, copyFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { packageFile } from "../runtime/package.ts";
import { PATHS } from "./layout.ts";

const HOOK = packageFile("python/berth_hook.py");

/** Prepares the shared volume for containers of any UID. Running it again loses no task. */
export async function stage(dir: string): Promise<void> {
  for (const folder of [PATHS.hookDir, PATHS.pythonPathDir]) {
    await mkdir(join(dir, folder), { recursive: true });
    await chmod(join(dir, folder), 0o777);
  }
  await copyFile(HOOK, join(dir, PATHS.hook));
  await chmod(join(dir, PATHS.hook), 0o644);
  // Made here, or it would belong to whichever container wrote first.
  await appendFile(join(dir, PATHS.tasks), "");
  await chmod(join(dir, PATHS.tasks), 0o666);
}
