import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { copyFile, mkdir, rename } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { makeScratchFolder } from "../../src/sandbox/scratch-folder.ts";

/** What the suite takes from a Go module. Paths begin at the module's root. */
export interface GoModule {
  readonly path: string;
  readonly version: string;
  /** The folder of the program to build. */
  readonly main?: string;
  readonly crds: readonly string[];
  readonly webhooks?: string;
}

export const MODULES = {
  kubeRay: {
    path: "github.com/ray-project/kuberay/ray-operator",
    version: "v1.5.0",
    main: ".",
    crds: ["rayclusters", "rayjobs", "rayservices"].map((plural) => `config/crd/bases/ray.io_${plural}.yaml`),
  },
  mpi: {
    path: "github.com/kubeflow/mpi-operator",
    version: "v0.8.2",
    main: "cmd/mpi-operator",
    crds: ["manifests/base/kubeflow.org_mpijobs.yaml"],
  },
  jobSet: {
    path: "sigs.k8s.io/jobset",
    version: "v0.10.1",
    main: ".",
    crds: ["config/components/crd/bases/jobset.x-k8s.io_jobsets.yaml"],
    webhooks: "config/components/webhook/manifests.yaml",
  },
  leaderWorkerSet: {
    path: "sigs.k8s.io/lws",
    version: "v0.10.0",
    main: "cmd",
    crds: [
      "leaderworkerset.x-k8s.io_leaderworkersets",
      "disaggregatedset.x-k8s.io_disaggregatedsets",
      "disaggregatedset.x-k8s.io_disaggregatedsetrolescalers",
    ].map((name) => `config/crd/bases/${name}.yaml`),
    webhooks: "config/webhook/manifests.yaml",
  },
  training: {
    path: "github.com/kubeflow/training-operator",
    version: "v1.9.4",
    main: "cmd/training-operator.v1",
    crds: ["pytorchjobs", "tfjobs"].map((plural) => `manifests/base/crds/kubeflow.org_${plural}.yaml`),
  },
  volcano: {
    path: "volcano.sh/volcano",
    version: "v1.14.1",
    crds: ["config/crd/volcano/bases/scheduling.volcano.sh_podgroups.yaml"],
  },
} satisfies Record<string, GoModule>;

/** Where one of a module's manifests is, once it is installed. */
export function fileOf(module: GoModule, file: string): string {
  return join(folderOf(module), basename(file));
}

export function programOf(module: GoModule): string {
  return fileOf(module, join(module.path, module.main ?? ""));
}

function folderOf({ path, version }: GoModule): string {
  return resolve(
    process.env.XDG_CACHE_HOME || join(homedir(), ".cache"),
    "berth",
    `${basename(path)}-${version}`,
  );
}

/** Each is put together beside its folder and then renamed, so that it is whole or absent. */
export async function installModules(): Promise<void> {
  for (const module of Object.values<GoModule>(MODULES)) {
    const { path, version, main, crds, webhooks = [] } = module;
    const folder = folderOf(module);
    if (existsSync(folder)) continue;
    console.error(`Installing ${path} ${version}, once, into ${folder}`);
    await mkdir(dirname(folder), { recursive: true });
    const staging = await makeScratchFolder(`${folder}.partial-`);
    const staged = join(staging.path, "module");
    const go = (...args: string[]) =>
      promisify(execFile)("go", args, { cwd: staging.path, env: { ...process.env, GOBIN: staged } });
    try {
      await mkdir(staged);
      const source = JSON.parse((await go("mod", "download", "-json", `${path}@${version}`)).stdout).Dir;
      for (const file of crds.concat(webhooks))
        await copyFile(join(source, file), join(staged, basename(file)));
      if (main) await go("install", `${join(path, main)}@${version}`);
      await rename(staged, folder);
    } finally {
      await staging.remove();
    }
  }
}
