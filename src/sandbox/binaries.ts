import { execFile } from "node:child_process";
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { makeScratchFolder } from "./scratch-folder.ts";

const KUBERNETES_VERSION = "1.34.3";
const ETCD_VERSION = "3.4.16";
const PACKAGES = [
  `kubernetes-server=${KUBERNETES_VERSION}`,
  `kubernetes-client=${KUBERNETES_VERSION}`,
  `etcd=${ETCD_VERSION}`,
];
const PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"] as const;

/** The absolute path of each program. */
export type Binaries = Record<(typeof PROGRAMS)[number], string>;

/** Something that the user has to install. The message says what. */
export class MissingComponent extends Error {
  override name = "MissingComponent";
}

/** Takes the programs from PATH if all are there, and otherwise from a pinned set that is installed once. */
export async function findBinaries(env: NodeJS.ProcessEnv = process.env): Promise<Binaries> {
  const path = env.PATH?.split(delimiter) ?? [];
  const cache = resolve(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "berth");
  const prefix = join(cache, `kubernetes-${KUBERNETES_VERSION}-etcd-${ETCD_VERSION}`);
  const installed = [join(prefix, "bin")];

  const found = findAll(path) ?? findAll(installed);
  if (found) return found;

  const micromamba = findProgram("micromamba", path);
  if (!micromamba) {
    const missing = PROGRAMS.filter((program) => !findProgram(program, path));
    throw new MissingComponent(
      `The local control plane needs ${missing.join(", ")}. Put them on PATH, or install micromamba ` +
        "(https://mamba.readthedocs.io) and run this again to have them fetched from conda-forge.",
    );
  }
  console.error(`Installing Kubernetes ${KUBERNETES_VERSION} and etcd ${ETCD_VERSION}, once, into ${prefix}`);
  await mkdir(cache, { recursive: true });
  await install(micromamba, prefix, env);

  const fresh = findAll(installed);
  if (!fresh) throw new Error(`${prefix} lacks some of its programs. Remove it and run this again.`);
  return fresh;
}

export function findProgram(name: string, folders: string[]): string | undefined {
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

function findAll(folders: string[]): Binaries | undefined {
  const entries = PROGRAMS.map((program) => [program, findProgram(program, folders)]);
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

/**
 * Installs beside the prefix and renames, so that the prefix is whole or absent whatever interrupts or
 * races this. The programs are Go binaries, which do not mind being moved.
 */
async function install(micromamba: string, prefix: string, env: NodeJS.ProcessEnv): Promise<void> {
  const staging = await makeScratchFolder(`${prefix}.partial-`);
  const staged = join(staging.path, "env");
  const create = ["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"];
  try {
    // With a root of its own, this shares no downloads with a racing install and leaves none behind.
    const places = [`--root-prefix=${join(staging.path, "root")}`, `--prefix=${staged}`];
    await promisify(execFile)(micromamba, [...create, ...places, ...PACKAGES], { env });
    await rename(staged, prefix);
  } catch (error) {
    const anotherRunWon = existsSync(prefix);
    const { stderr = "", message } = error as Error & { stderr?: string };
    const cause = (stderr.trim() || message).split("\n").at(-1);
    if (!anotherRunWon)
      throw new MissingComponent(`micromamba could not install the local control plane (${cause}).`);
  } finally {
    await staging.remove();
  }
}
