import { execFile } from "node:child_process";
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { makeScratchFolder } from "./scratch-folder.ts";

/** Programs that are used together, and the conda-forge packages that hold them. */
export interface Toolset<Program extends string = string> {
  /** What messages call it, in the middle of a sentence. */
  readonly title: string;
  /** Its folder in the cache. The name holds the versions, so that a change installs afresh. */
  readonly folder: string;
  readonly packages: readonly string[];
  readonly programs: readonly Program[];
  /** Adds what conda-forge lacks, before the folder is moved into place. Copies on PATH then do not count. */
  complete?(folder: string): Promise<unknown>;
}

/** Something that the user has to install. The message says what. */
export class MissingComponent extends Error {
  override name = "MissingComponent";
}

/**
 * Returns the absolute path of each program. They come from PATH if all are there, and otherwise from the user's
 * cache, where micromamba installs them once.
 */
export async function findOrInstall<Program extends string>(
  toolset: Toolset<Program>,
  env: NodeJS.ProcessEnv = process.env,
): Promise<Record<Program, string>> {
  const { title, folder, programs } = toolset;
  const path = env.PATH?.split(delimiter) ?? [];
  const usable = toolset.complete ? [] : path;
  const prefix = resolve(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "berth", folder);
  const installed = [join(prefix, "bin")];

  const found = findAll(programs, usable) ?? findAll(programs, installed);
  if (found) return found;

  const micromamba = findProgram("micromamba", path);
  if (!micromamba) {
    const missing = programs.filter((program) => !findProgram(program, usable));
    const byHand = toolset.complete ? "" : " You may instead put what is missing on PATH.";
    throw new MissingComponent(
      `Berth needs ${missing.join(", ")} (${title}). To use conda-forge, install micromamba ` +
        `(https://mamba.readthedocs.io) and run this again.${byHand}`,
    );
  }
  console.error(`Installing ${title}, once, into ${prefix}`);
  await install(micromamba, toolset, prefix, env);

  const fresh = findAll(programs, installed);
  if (!fresh) throw new Error(`${prefix} lacks some of its programs. Remove it and run this again.`);
  return fresh;
}

function findProgram(name: string, folders: string[]): string | undefined {
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

function findAll<Program extends string>(
  programs: readonly Program[],
  folders: string[],
): Record<Program, string> | undefined {
  const entries = programs.map((program) => [program, findProgram(program, folders)]);
  return entries.every(([, path]) => path) ? Object.fromEntries(entries) : undefined;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Installs beside the prefix and renames, so that it is whole or absent whatever interrupts or races this. */
async function install(
  micromamba: string,
  toolset: Toolset,
  prefix: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  await mkdir(dirname(prefix), { recursive: true });
  const staging = await makeScratchFolder(`${prefix}.partial-`);
  const staged = join(staging.path, "env");
  const create = ["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"];
  const places = [
    // With a root of its own, this shares no downloads with a racing install and leaves none behind.
    `--root-prefix=${join(staging.path, "root")}`,
    `--prefix=${staged}`,
    // Some programs have their own path written into them.
    `--relocate-prefix=${prefix}`,
  ];
  try {
    await promisify(execFile)(micromamba, [...create, ...places, ...toolset.packages], { env });
    await toolset.complete?.(staged);
    await rename(staged, prefix);
  } catch (error) {
    const anotherRunWon = existsSync(prefix);
    const { stderr = "", message } = error as Error & { stderr?: string };
    const cause = (stderr.trim() || message).split("\n").at(-1);
    if (!anotherRunWon) throw new MissingComponent(`Berth could not install ${toolset.title} (${cause}).`);
  } finally {
    await staging.remove();
  }
}
