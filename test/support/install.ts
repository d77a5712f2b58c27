import { delimiter, dirname } from "node:path";
import type { TestProject } from "vitest/node";
import { findBinaries } from "../../src/sandbox/binaries.ts";
import { findOrInstall } from "../../src/sandbox/toolset.ts";
import { findHelm } from "./helm.ts";
import { findPostgres } from "./postgres.ts";
import { findPython } from "./python.ts";

const openssl = () => putOnPath("openssl", "openssl=3");
const ps = () => putOnPath("ps", "procps-ng=4");
// Playwright takes a second to load, which the other suites are spared.
const chromium = async () => (await import("../browser/chromium.ts")).findChromium();
const strace = () => putOnPath("strace", "strace=6");
const SERVERS = [findBinaries, findPostgres, openssl, ps];

/** What each project of vitest.config.ts runs. */
const NEEDS: Record<string, (() => unknown)[]> = {
  unit: [openssl],
  services: SERVERS,
  "cluster-sample": SERVERS,
  cluster: [...SERVERS, findHelm, strace],
  browser: [chromium, ...SERVERS],
  manual: [...SERVERS, findHelm],
  sdks: [findPython, findPostgres],
};

/** Installs before any test starts, so that workers do not each download, and what is missing is said once. */
export async function setup({ name }: TestProject): Promise<void> {
  for (const need of NEEDS[name]!) await need();
}

/** For a program that nearly every machine has, and that tests call by name. */
async function putOnPath(program: string, spec: string): Promise<void> {
  const folder = spec.replace("=", "-");
  const found = await findOrInstall({
    title: `the tests' ${program}`,
    folder,
    packages: [spec],
    programs: [program],
  });
  process.env.PATH += delimiter + dirname(found[program]!);
}
