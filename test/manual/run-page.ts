import { cp, mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { LOCAL_SERVER } from "../../src/cli/input/client-options.ts";
import { LOCAL_HUB } from "../../src/cli/input/hub-options.ts";
import { parseConfig } from "../../src/config/config.ts";
import { CHART, findHelm } from "../support/helm.ts";
import { Aliases } from "./aliases.ts";
import type { ManualCluster } from "./cluster.ts";
import { checkManifests, checkScript, documentsIn, render } from "./dry-runs.ts";
import { type PageBerth, startBerth } from "./page-berth.ts";
import { type Block, blocksIn, stepsIn } from "./pages.ts";
import { Shell } from "./shell.ts";
import { Terminal, type TerminalOptions } from "./terminal.ts";

const CONFIG = "config.yaml";

/** Takes a page's blocks in order, and throws at the first that is wrong. Returns the page with its real outputs. */
export async function runPage(
  cluster: ManualCluster,
  path: string,
  page: string,
  options: TerminalOptions = {},
): Promise<string> {
  const blocks = blocksIn(page);
  const commands = blocks.flatMap(({ language, lines }) => (language === "console" ? lines : [])).join("\n");
  const home = await mkdtemp(join(tmpdir(), "berth-manual-"));
  const folder = join(home, "work");
  const aliases = new Aliases();
  await aliases.movePortsIn(`${LOCAL_SERVER} ${LOCAL_HUB} ${page}`);
  for (const shipped of ["examples", "charts"]) await cp(shipped, join(folder, shipped), { recursive: true });
  const shell = new Shell(folder, await environment(cluster, home, aliases));
  const terminal = new Terminal(shell, aliases, home, options);
  const lines = page.split("\n").map((line) => [line]);
  let berth: PageBerth | undefined;
  let databaseUrl: string | undefined;

  async function runCommands(block: Block): Promise<void> {
    if (!databaseUrl) [databaseUrl] = await Promise.all([cluster.postgres.createDatabase(), cluster.reset()]);
    const address = new URL(aliases.toReal(LOCAL_SERVER)).host;
    berth ??= await startBerth(cluster, { address, configFile: join(folder, CONFIG), databaseUrl });
    for (const step of stepsIn(block)) {
      await berth.settled();
      const output = await terminal.run(step);
      lines.fill([], step.outputAt, step.outputAt + step.output.length);
      lines[step.outputAt - 1]!.push(...output.map((line) => line && block.indent + line));
    }
  }

  async function take(block: Block): Promise<void> {
    const { language, note } = block;
    const text = `${block.lines.join("\n")}\n`;
    const file = /^file: (\S+)$/.exec(note ?? "")?.[1];
    if (file === CONFIG) {
      // Some keys take a restart.
      await berth?.stop();
      berth = undefined;
    }
    if (file) {
      await mkdir(dirname(join(folder, file)), { recursive: true });
      await writeFile(join(folder, file), aliases.toReal(text), {
        mode: text.startsWith("#!") ? 0o755 : 0o644,
      });
    }
    if (language === "console") await runCommands(block);
    else if (language === "sh") await checkScript(text, folder);
    else if (note === "config" || (file === CONFIG && !commands)) parseConfig(text);
    else if (note === "values") {
      await writeFile(join(home, "values.yaml"), text);
      await render(["berth", CHART, "--namespace=berth", `--values=${join(home, "values.yaml")}`], folder);
    } else if (language === "yaml")
      await (file && commands.includes(file) ? documentsIn(text) : checkManifests(cluster.plane, text));
  }

  try {
    for (const block of blocks) {
      await take(block).catch(async ({ message }: Error) => {
        const log = await terminal.backgroundLog();
        const error = new Error(`${path}:${block.start}: ${message}${log && `\nIn the background:\n${log}`}`);
        throw Object.assign(error, { pageSoFar: lines.flat().join("\n") });
      });
    }
    return lines.flat().join("\n");
  } finally {
    await shell.close();
    await berth?.stop();
    await rm(home, { recursive: true, force: true });
  }
}

/** None of the developer's own settings reach a page. */
async function environment(
  { plane }: ManualCluster,
  home: string,
  aliases: Aliases,
): Promise<NodeJS.ProcessEnv> {
  const bin = join(home, "bin");
  await mkdir(bin);
  const main = `#!/bin/sh\nexec "${process.execPath}" "${resolve("dist/cli/main.js")}" "$@"\n`;
  for (const name of ["berth", "kubectl-berth"]) await writeFile(join(bin, name), main, { mode: 0o755 });
  await writeFile(join(bin, "npx"), '#!/bin/sh\nexec "$@"\n', { mode: 0o755 });
  await symlink(plane.binaries.kubectl, join(bin, "kubectl"));
  await symlink(await findHelm(), join(bin, "helm"));
  return {
    PATH: bin + delimiter + process.env.PATH,
    HOME: home,
    TMPDIR: home,
    TZ: "UTC",
    LANG: "C.UTF-8",
    KUBECONFIG: plane.kubeconfig,
    KUBECACHEDIR: join(plane.dir, "kubectl-cache"),
    BERTH_SERVER: aliases.toReal(LOCAL_SERVER),
    BERTH_HUB: aliases.toReal(LOCAL_HUB),
    AWS_EC2_METADATA_DISABLED: "true",
  };
}
