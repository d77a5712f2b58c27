// npm runs this after it installs a clone and before it packs one. Plain JavaScript, as nothing may be installed yet.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const { npm_command, npm_config_global, _PACOTE_NO_PREPARE_: gitUrl } = process.env;
const isGlobal = npm_config_global === "true";

// For a git URL, npm makes a passing clone and starts a second npm there. That one inherits --global, and puts a link
// to the clone where the first is unpacking. Both would report success, and leave a link to nothing.
if (isGlobal && gitUrl) {
  console.error(`npm cannot build a git URL that it installs globally. Pack it first:
  npm install --global "./$(npm pack --silent ${gitUrl.split("\n").at(-1)})"`);
  process.exit(1);
}

// The first `npx berth` in a clone links the clone, which runs this script. A sandbox may be running from dist.
if (npm_command === "exec" && existsSync("dist/cli/main.js")) process.exit(0);

/** @type {import("node:child_process").ExecFileSyncOptions} */
const options = {
  env: { ...process.env, npm_config_global: "false", npm_config_dry_run: "false" },
  // `npm pack` prints only the tarball's name on stdout.
  stdio: ["ignore", process.stderr, process.stderr],
};
// Neither of these installs the clone's own dependencies.
if (isGlobal || npm_command === "pack") execFileSync(process.execPath, ["scripts/start.install.js"], options);
// An install that leaves out the development dependencies has nothing to build with.
if (existsSync("node_modules/.bin/tsc")) execFileSync("npm", ["run", "build"], options);
