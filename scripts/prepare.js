// npm runs this after it installs a clone and before it packs one. Plain JavaScript, as nothing may be installed yet.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { basename, join } from "node:path";

const { npm_command, npm_config_global, npm_config_global_prefix = "", npm_package_name = "" } = process.env;
const env = { ...process.env, npm_config_global: "false", npm_config_dry_run: "false" };
const inGlobalInstall = npm_config_global === "true";

/**
 * For `npm install --global GIT_URL`, npm makes a passing clone and starts a second npm there to fetch its
 * dependencies. That one inherits `--global`, and so only links the clone where the package is to go. The package
 * would be unpacked through the link, and removed with the clone.
 */
function undoStrayLink() {
  const target = join(npm_config_global_prefix, "lib/node_modules", npm_package_name);
  if (!existsSync(target) || realpathSync(target) !== process.cwd()) return;
  rmSync(target);
  mkdirSync(target);
}

if (inGlobalInstall && basename(process.cwd()).startsWith("git-clone")) {
  // This is the second npm, which still needs its link. The first runs this script again.
  if (process.env._PACOTE_NO_PREPARE_) process.exit();
  undoStrayLink();
}
if (inGlobalInstall || npm_command === "pack")
  execFileSync(process.execPath, ["scripts/start.install.js"], { env, stdio: ["ignore", 2, 2] });
// An install that leaves out the development dependencies has nothing to build with.
if (existsSync("node_modules/.bin/tsc"))
  execFileSync("npm", ["run", "build"], { env, stdio: ["ignore", 2, 2] });
