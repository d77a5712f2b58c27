import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { Image } from "./image.ts";
import { BUSYBOX } from "./real-node.ts";

const DOCKERFILE = readFileSync("Dockerfile", "utf8");
const { version } = JSON.parse(readFileSync("package.json", "utf8"));

function instruction(name: string): string {
  return new RegExp(`^${name} (.+)$`, "m").exec(DOCKERFILE)![1]!;
}

/** The Dockerfile's files and settings, under the chart's default name. The host's /usr and Node stand in for its base. */
export const BERTH_IMAGE: Image = {
  name: `berth:${version}`,
  files: { [BUSYBOX]: readFileSync(BUSYBOX) },
  fill: (root) => promisify(execFile)("scripts/stage-image", [join(root, "opt/berth")]),
  config: {
    User: instruction("USER"),
    Entrypoint: JSON.parse(instruction("ENTRYPOINT")),
    Env: [instruction("ENV").replace("/usr/local/bin", dirname(process.execPath))],
  },
};
