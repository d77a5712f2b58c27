import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { parseAllDocuments } from "yaml";
import { ApiError } from "../../src/kube/client/api-error.ts";
import type { ControlPlane } from "../../src/sandbox/control-plane.ts";
import { CHART, findHelm } from "../support/helm.ts";
import { checkArguments, commandsIn } from "./command-line.ts";

const ONLY_FOR_UPGRADES = /^(-i|--install|--(reuse|reset|reset-then-reuse)-values)$/;
/** The API groups that every cluster has, apart from `*.k8s.io`, which operators use too. */
const BUILT_IN = /^(?!.*\.)/;

export function documentsIn(text: string) {
  return parseAllDocuments(text).map((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS();
  });
}

/** Has the API server check each whole object. It cannot check the kinds of an operator that is not installed. */
export async function checkManifests({ client }: ControlPlane, text: string): Promise<void> {
  for (const object of documentsIn(text)) {
    const { apiVersion, kind, metadata } = object ?? {};
    if (!apiVersion || !kind || !(metadata?.name ?? metadata?.generateName)) continue;
    const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    const { resources } = await client.get(root).catch(() => ({ resources: undefined }));
    if (!resources && !BUILT_IN.test(apiVersion)) continue;
    const resource = resources?.find((it) => it.kind === kind && !it.name.includes("/"));
    if (!resource) throw new Error(`the API server has no ${kind} in ${apiVersion}`);
    const path = `${root}${resource.namespaced ? "/namespaces/default" : ""}/${resource.name}`;
    await client
      .post(`${path}?dryRun=All&fieldValidation=Strict`, {
        ...object,
        metadata: { ...metadata, namespace: undefined },
      })
      .catch((error) => (error instanceof ApiError && error.status === 409) || Promise.reject(error));
  }
}

/** Checks the `berth` and `helm` commands of a script that cannot run here. */
export async function checkScript(script: string, folder: string): Promise<void> {
  for (const [program, ...args] of commandsIn(script)) {
    if (program === "berth") checkArguments(args);
    const [verb = "", ...rest] = args;
    if (
      program === "helm" &&
      /^(install|upgrade|template)$/.test(verb) &&
      rest.some((it) => it.endsWith(CHART))
    )
      await render(
        rest
          .filter((word) => !ONLY_FOR_UPGRADES.test(word))
          .map((word) => (word.endsWith(CHART) ? CHART : word)),
        folder,
      );
  }
}

/** The image is set, as an earlier install would have left it. */
export async function render(args: readonly string[], folder: string): Promise<void> {
  const all = ["template", "--set=image.repository=registry.example.com/berth", ...args];
  await promisify(execFile)(await findHelm(), all, { cwd: folder, env: { HOME: folder } });
}
