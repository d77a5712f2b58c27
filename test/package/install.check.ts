import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { waitFor } from "../support/wait-for.ts";

// Of the last commit, with the Node and npm that are first on PATH.

const scratch = await mkdtemp(join(tmpdir(), "berth-package-"));
const clone = join(scratch, "clone");
/** As in a user's shell: without what `npm run` has added, which leads back to this checkout. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_ENV|BERTH_)/.test(name)),
  ),
  PATH: process.env.PATH!.replace(/[^:]*node_modules\/\.bin:/g, ""),
};

async function run(program: string, args: string[], cwd = scratch): Promise<string> {
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}

/** Each installs below a folder, and says where the commands and the package then are. */
const WAYS = {
  tarball: {
    commands: "bin",
    root: "lib/node_modules/berth-scheduler",
    async install(prefix: string) {
      const tarball = (await run("npm", ["pack", "--silent"], clone)).trim();
      await run("npm", ["install", "--global", `--prefix=${prefix}`, "--no-audit", join(clone, tarball)]);
    },
  },
  git: {
    commands: "node_modules/.bin",
    root: "node_modules/berth-scheduler",
    async install(prefix: string) {
      await mkdir(prefix);
      await run("npm", ["init", "--yes"], prefix);
      await run("npm", ["install", "--no-audit", `git+file://${clone}`], prefix);
    },
  },
};

beforeAll(() => run("git", ["clone", "--quiet", process.cwd(), clone]));
afterAll(() => rm(scratch, { recursive: true, force: true }), 120_000);

test("a global install from a git URL, which npm would botch, says what to do instead", async () => {
  const prefix = join(scratch, "refused");
  const install = run("npm", [
    "install",
    "--global",
    `--prefix=${prefix}`,
    "--loglevel=error",
    `git+file://${clone}`,
  ]);
  await expect(install).rejects.toThrow("Pack it first");
  expect(existsSync(join(prefix, "bin/berth"))).toBe(false);
}, 900_000);

describe.each(Object.entries(WAYS))(`on Node ${process.version}, from %s`, (name, way) => {
  const prefix = join(scratch, name);
  const berth = join(prefix, way.commands, "berth");
  beforeAll(() => way.install(prefix));

  test("has both commands, and what is not code", async () => {
    const root = join(prefix, way.root);
    const { version } = JSON.parse(await readFile(join(clone, "package.json"), "utf8"));
    expect(await run(join(prefix, way.commands, "kubectl-berth"), ["--version"])).toBe(`${version}\n`);
    const files = [
      "charts/berth/Chart.yaml",
      "monitoring/alerts.yaml",
      "python/berth_hook.py",
      "python/berth_sdks/braket.py",
    ];
    expect(files.filter((file) => !existsSync(join(root, file)))).toEqual([]);
  });

  test("simulates, and draws the schedule", async () => {
    const page = join(scratch, `${name}.html`);
    const figures = JSON.parse(await run(berth, ["simulate", "--json", `--html=${page}`]));
    expect(figures.jobs).toBeGreaterThan(0);
    expect(await readFile(page, "utf8")).toContain("<svg");
  });

  test("runs the sandbox, and serves the dashboard", async () => {
    const sandbox = spawn(berth, ["sandbox"], { cwd: scratch, env, stdio: ["ignore", "pipe", "inherit"] });
    const exited = once(sandbox, "exit");
    onTestFinished(() => void sandbox.kill());
    let output = "";
    sandbox.stdout.on("data", (text) => {
      output += text;
    });
    await waitFor("a gang to start", () => output, {
      until: (it) => it.includes("Started"),
      timeoutMs: 150_000,
    });

    const [url] = /http:\/\/127\.0\.0\.1:\d+\/$/m.exec(output)!;
    const [, script] = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(url)).text())!;
    expect((await fetch(new URL(script!, url))).headers.get("content-type")).toContain("javascript");
    expect(await run(berth, ["queue", "--all", `--server=${url}`])).toContain("simulation");

    sandbox.kill("SIGINT");
    expect(await exited).toEqual([0, null]);
  });
});
