// Runs `npm ci` unless node_modules already matches the lockfile, so that `npm start` and `npm test` work
// in a fresh clone. Plain JavaScript, as nothing may be installed yet.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

/**
 * @param {string} lockfile
 * @returns {Record<string, { version?: string, optional?: boolean }>} by path; "" is the project itself
 */
function packagesIn(lockfile) {
  return existsSync(lockfile) ? JSON.parse(readFileSync(lockfile, "utf8")).packages : {};
}

const installed = packagesIn("node_modules/.package-lock.json");
const stale = Object.entries(packagesIn("package-lock.json")).some(
  ([path, { version, optional }]) => path !== "" && !optional && installed[path]?.version !== version,
);

if (stale) {
  console.error("Installing dependencies");
  // Without scripts, or `prepare` would build what the caller is about to.
  const flags = ["--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"];
  process.exitCode = spawnSync("npm", ["ci", ...flags], { stdio: "inherit" }).status ?? 1;
}
