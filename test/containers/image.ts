import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, mkdtemp, readFile, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

const run = promisify(execFile);

export interface Image {
  readonly name: string;
  /** By path. All are executable. */
  readonly files: Readonly<Record<string, string | Buffer>>;
  /** Adds to them, below that folder. */
  fill?(root: string): Promise<unknown>;
  /** As in an OCI image's config. */
  readonly config: {
    readonly Entrypoint?: string[];
    readonly Env?: string[];
    readonly User?: string;
    readonly StopSignal?: string;
  };
}

/** Writes an image of one layer, as `docker save` would, and returns the archive's path. */
export async function buildImage({ name, files, fill, config }: Image, scratch: string): Promise<string> {
  const dir = await mkdtemp(join(scratch, "image-"));
  const root = join(dir, "root");
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), content, { mode: 0o755 });
  }
  await fill?.(root);
  // For the host's programs, whose /usr every container borrows.
  for (const lib of ["lib", "lib64"]) await symlink(`usr/${lib}`, join(root, lib));
  await run("tar", ["-cf", "layer.tar", "-C", root, "."], { cwd: dir });

  const digest = createHash("sha256")
    .update(await readFile(join(dir, "layer.tar")))
    .digest("hex");
  const description = {
    os: "linux",
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    config,
    rootfs: { type: "layers", diff_ids: [`sha256:${digest}`] },
  };
  await writeFile(join(dir, "config.json"), JSON.stringify(description));
  const manifest = [{ Config: "config.json", RepoTags: [name], Layers: ["layer.tar"] }];
  await writeFile(join(dir, "manifest.json"), JSON.stringify(manifest));
  await run("tar", ["-cf", "image.tar", "manifest.json", "config.json", "layer.tar"], { cwd: dir });
  return join(dir, "image.tar");
}
