import { appendFile, chmod, copyFile, mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { packageFile } from "../runtime/package.ts";
import { PATHS } from "./layout.ts";

const HOOK = packageFile("python/berth_hook.py");
const SDKS = packageFile("python/berth_sdks/");

/** Prepares the shared volume for containers of any UID. Running it again loses no task. */
export async function stage(dir: string): Promise<void> {
  const { hookDir, sdksDir, pythonPathDir, endpointsDir, closingDir } = PATHS;
  for (const folder of [hookDir, sdksDir, pythonPathDir, endpointsDir, closingDir]) {
    await mkdir(join(dir, folder), { recursive: true });
    await chmod(join(dir, folder), 0o777);
  }
  await install(HOOK, join(dir, PATHS.hook));
  for (const name of await readdir(SDKS))
    if (name.endsWith(".py")) await install(new URL(name, SDKS), join(dir, sdksDir, name));
  // Made here, or each would belong to whichever container wrote first.
  for (const file of [PATHS.tasks, PATHS.submissions, PATHS.sessions]) {
    await appendFile(join(dir, file), "");
    await chmod(join(dir, file), 0o666);
  }
}

async function install(from: URL, to: string): Promise<void> {
  await copyFile(from, to);
  await chmod(to, 0o644);
}
