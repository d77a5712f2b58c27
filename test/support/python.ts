import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { findOrInstall } from "../../src/sandbox/toolset.ts";

const run = promisify(execFile);

const VERSION = "3.11";
const REQUIREMENTS = "python/requirements.txt";

/**
 * A Python that has the vendors' SDKs, moto and the checks. Run those with `-m`, since their own scripts name
 * the folder that they were installed in, which has moved.
 */
export async function findPython(): Promise<string> {
  const digest = createHash("sha256").update(readFileSync(REQUIREMENTS)).digest("hex").slice(0, 8);
  const { python3 } = await findOrInstall({
    title: "Python with the vendors' SDKs",
    folder: `python-${VERSION}-${digest}`,
    packages: [`python=${VERSION}`, "uv=0.12"],
    programs: ["python3"],
    complete: addRequirements,
  });
  return python3;
}

async function addRequirements(folder: string): Promise<void> {
  const python = join(folder, "bin", "python3");
  const flags = ["--quiet", "--no-cache", "--no-deps", `--python=${python}`, `--requirement=${REQUIREMENTS}`];
  await run(join(folder, "bin", "uv"), ["pip", "install", ...flags]);
  // Compiles just the modules that are used, which halves each later import where bytecode cannot be written.
  const imports = ["braket.aws, moto.server, moto.ec2", "pytest, qiskit_ibm_runtime"];
  const env = { AWS_EC2_METADATA_DISABLED: "true" };
  await Promise.all(imports.map((modules) => run(python, ["-c", `import ${modules}`], { env })));
}
