import { mkdirSync, writeFileSync } from "node:fs";
import { mkdir, readdir, readFile, rename, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { MANIFEST, packageFile } from "../../runtime/package.ts";

/** An empty database, which the build makes. It holds none of Berth's tables, so it depends only on PGlite. */
export const BLANK = packageFile(`dist/blank-database-${MANIFEST.dependencies["@electric-sql/pglite"]}.gz`);

/**
 * The archive is a line of JSON that lists these, and then the files' contents in the same order. A folder has no
 * size, and comes before what is in it.
 */
type Entry = readonly [path: string, size?: number];

export async function packBlank(folder: string): Promise<void> {
  const entries: Entry[] = [];
  const files: Buffer[] = [];
  for (const path of (await readdir(folder, { recursive: true })).sort()) {
    const file = join(folder, path);
    const contents = (await stat(file)).isDirectory() ? undefined : await readFile(file);
    entries.push(contents ? [path, contents.length] : [path]);
    if (contents) files.push(contents);
  }
  const draft = new URL(`${BLANK}.new`);
  await mkdir(new URL(".", BLANK), { recursive: true });
  await writeFile(draft, gzipSync(Buffer.concat([Buffer.from(`${JSON.stringify(entries)}\n`), ...files])));
  await rename(draft, BLANK);
}

/** Into a folder that does not exist yet. It blocks its thread, and syncs nothing. */
export async function unpackBlank(folder: string): Promise<void> {
  const archive = gunzipSync(await readFile(BLANK), { chunkSize: 2 ** 25 });
  let offset = archive.indexOf("\n") + 1;
  const entries: Entry[] = JSON.parse(archive.toString("utf8", 0, offset));
  mkdirSync(folder, { mode: 0o700 });
  for (const [path, size] of entries) {
    if (size === undefined) mkdirSync(join(folder, path), { mode: 0o700 });
    else writeFileSync(join(folder, path), archive.subarray(offset, offset + size), { mode: 0o600 });
    offset += size ?? 0;
  }
}
