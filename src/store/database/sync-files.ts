import { open, readdir } from "node:fs/promises";
import { join } from "node:path";

/** Waits until a file's contents, or a folder's entries, are on the disk. */
export async function syncPath(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

/** Waits until a folder and all that is in it are on the disk. */
export async function syncTree(folder: string): Promise<void> {
  const entries = await readdir(folder, { withFileTypes: true });
  // Side by side, so that the file system can flush many files at once.
  await Promise.all(
    entries.filter((entry) => entry.isFile()).map(({ name }) => syncPath(join(folder, name))),
  );
  for (const entry of entries) if (entry.isDirectory()) await syncTree(join(folder, entry.name));
  await syncPath(folder);
}
