import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeEach, expect, onTestFailed, test } from "vitest";
import { Berth } from "../support/berth.ts";
import { Command } from "../support/command.ts";
import { useComponent } from "../support/component.ts";
import { useControlPlane } from "../support/control-plane.ts";
import { Site } from "../support/site.ts";
import { DEFAULT_ACCOUNT } from "../support/webhook.ts";
import type { Image } from "./image.ts";
import { BUSYBOX, NODE, startRealNode } from "./real-node.ts";
import { playServices, SERVICE_RANGE } from "./services.ts";

// Runs the commands of docs/reference/sbatch.md, section by section, as they are written there.

const PAGE = readFileSync("docs/reference/sbatch.md", "utf8");
const BUSYBOX_IMAGE: Image = {
  name: "busybox:1.37",
  files: { [BUSYBOX]: readFileSync(BUSYBOX), "/tmp/.keep": "" },
  async fill(root) {
    const applets = execFileSync(BUSYBOX, ["--list"], { encoding: "utf8" }).trim().split("\n");
    for (const name of applets.filter((name) => name !== "busybox"))
      symlinkSync("busybox", join(root, "bin", name));
  },
  config: { Env: ["PATH=/bin"] },
};

/** On a tmpfs that ends with the tests. */
const scratch = mkdtempSync("/run/berth-run-");
let berth: Berth | undefined;
const plane = useControlPlane({
  controllers: [
    "job-controller",
    "garbage-collector-controller",
    "endpointslice-controller",
    "persistentvolume-binder-controller",
  ],
  apiServerFlags: [
    `--service-cluster-ip-range=${SERVICE_RANGE}`,
    "--kubelet-preferred-address-types=InternalIP",
  ],
});
const site = new Site(plane, () => berth!);

useComponent(async () => {
  const config = { pools: [{ name: "campus", type: "matlab", capacity: 4 }] };
  const [node] = await Promise.all([
    startRealNode(plane(), { images: [BUSYBOX_IMAGE], borrowed: [] }),
    Berth.start(plane(), { config }).then((started) => (berth = started)),
    playServices(plane()),
  ]);
  await plane().client.patch(`/api/v1/nodes/${NODE}/status`, {
    status: { capacity: { "nvidia.com/gpu": "8" } },
  });
  await site.create(DEFAULT_ACCOUNT);
  await provideClaim("data");
  writeFileSync(
    join(scratch, "berth"),
    `#!/bin/sh\nexec '${process.execPath}' '${resolve("dist/cli/main.js")}' "$@"\n`,
    { mode: 0o755 },
  );
  return node;
});

afterAll(() => berth?.stop());

beforeEach(() => onTestFailed(async () => console.log(await site.kubectl("get", "jobs,pods,events"))));

async function provideClaim(name: string): Promise<void> {
  const path = join(scratch, name);
  mkdirSync(path);
  const [accessModes, size] = [["ReadWriteMany"], { storage: "1Mi" }];
  await site.client.post("/api/v1/persistentvolumes", {
    metadata: { name },
    spec: { accessModes, capacity: size, hostPath: { path } },
  });
  await site.create({
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name },
    spec: { accessModes, resources: { requests: size } },
  });
}

/** The lines of each `sh` block, and what is in the Berth column of a table, by the heading above them. */
const COMMANDS = new Map(
  PAGE.split(/^#+ /m).flatMap((section) => {
    const blocks = Array.from(section.matchAll(/^```sh\n(.*?)\n```/gms), ([, code]) => code.split("\n"));
    const cells = Array.from(section.matchAll(/^\| [^|]+ \| `(berth [^`]+)` \|$/gm), ([, code]) => code);
    const commands = [...blocks.flat(), ...cells];
    return commands.length > 0 ? [[section.split("\n")[0], commands]] : [];
  }),
);

const environment = () => ({
  KUBECONFIG: plane().kubeconfig,
  BERTH_SERVER: site.berth.url,
  BERTH_RUN_IMAGE: BUSYBOX_IMAGE.name,
});

/** Fails if any of them does. Returns what they have printed. */
async function shell(...commands: string[]): Promise<string> {
  const env = { ...environment(), PATH: `${scratch}:${process.env.PATH}` };
  const { stdout } = await promisify(execFile)("sh", ["-ec", commands.join("\n")], { env, timeout: 120_000 });
  return stdout;
}

const SECTIONS: Record<string, (commands: string[]) => Promise<void>> = {
  async "sbatch scripts and `berth run`"(commands) {
    expect(await shell(...commands)).toMatch(/^Submitted hello\.\n.*\n.*hello-0\n$/);
  },

  async "Commands side by side"(commands) {
    for (const command of commands) {
      if (command.includes("--watch")) {
        const watching = new Command(command.split(" ").slice(1), environment());
        await watching.said(/train/).finally(() => watching.kill());
      } else expect(await shell(command), command).not.toBe("");
    }
    expect(await site.berth.group("train", { reason: "Cancelled" })).toMatchObject({ timeLimit: "2h" });
  },

  async "Several nodes"(commands) {
    expect(await shell(...commands)).toContain("Task 0 heard: hello from task 1 of 2");
  },

  async Sweeps(commands) {
    const lines = (await shell(...commands)).match(/\d+ squared is \d+/g);
    expect(new Set(lines)).toEqual(new Set([0, 6, 16, 20, 24].map((n) => `${n} squared is ${n * n}`)));
  },

  async Chains(commands) {
    expect(await shell(...commands)).toMatch(/WaitingForDependency.*\n.*prepared\n/s);
  },

  async Checkpoints(commands) {
    expect(await shell(...commands)).toMatch(
      /Starting at step 0\n.*Saved step (\d+)\n.*Starting at step \1\n.*Finished\n/s,
    );
    expect(await site.berth.group("checkpoint")).toMatchObject({ attempt: 2, reason: "Succeeded" });
  },

  async "Flux jobspecs"(commands) {
    expect((await shell(...commands)).match(/task \d of 2/g).sort()).toEqual(["task 0 of 2", "task 1 of 2"]);
  },

  async "The Job that is made"(commands) {
    expect((await shell(...commands)).match(/^kind: .*/gm)).toEqual(["kind: Job", "kind: Service"]);
  },
};

test("every section of the page that has commands is run", () => {
  expect([...COMMANDS.keys()]).toEqual(Object.keys(SECTIONS));
  expect([...COMMANDS.values()].flat().filter((command) => command.includes("berth "))).toHaveLength(
    PAGE.match(/^(\w+=\$\()?berth |\| `berth .*` \|$/gm).length,
  );
});

test.each(Object.keys(SECTIONS))("%s", (heading) => SECTIONS[heading](COMMANDS.get(heading)));

test("a script's text and arguments reach its pod as they are, and its failure is not tried again", async () => {
  const awkward = "$(SLURM_NNODES) $$ $$(SLURM_NNODES) $é";
  const text = `#!/bin/sh\ncat "$0"; echo "$1"; exit 3\n${awkward}\n`;
  writeFileSync(join(scratch, "text.sh"), text);
  const submit = `berth run --name text --wait ${scratch}/text.sh -- '${awkward}' >/dev/null || echo "wait: $?"`;
  expect(await shell(submit, "berth logs text")).toBe(`wait: 2\n${text}${awkward}\n`);
  expect(
    (await site.pods("text")).map(({ status }) => status.containerStatuses[0].state.terminated.exitCode),
  ).toEqual([3]);
});
