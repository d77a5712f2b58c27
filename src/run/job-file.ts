import { readYaml } from "../yaml/read.ts";
import { readJobspec } from "./jobspec.ts";
import type { Reading, Settings, Submitter } from "./request/request.ts";
import { refuse } from "./request/values.ts";
import { readScript } from "./slurm/script.ts";

const LONGEST_FILE = 2 ** 20;

/**
 * Reads an sbatch script or a Flux jobspec, whatever the file is called.
 * @param flags can settle what the file asks for and Berth could not honour
 */
export function readJobFile(
  text: string,
  args: readonly string[],
  flags: Settings,
  submitter: Submitter,
): Reading {
  if (text.includes("\0")) refuse("it is not UTF-8 text");
  if (text.length > LONGEST_FILE) refuse("it is larger than 1 MiB");
  if (/^\s*#\s?!\s*\//.test(text) || /^#SBATCH\s/m.test(text))
    return readScript(text, args, flags, submitter);

  const document = /^\s*(\{|["']?(resources|tasks|kind)["']?\s*:)/m.test(text) ? readYaml(text) : undefined;
  if (typeof document !== "object" || document === null)
    refuse("it is neither a script, which begins with a line such as #!/bin/bash, nor a Flux jobspec");
  if ("kind" in document) refuse('it is a Kubernetes manifest, so use "kubectl create -f"');
  if (args.length > 0) refuse("a jobspec has its own command, and takes no arguments");
  return readJobspec(document, flags);
}
