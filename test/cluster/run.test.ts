import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { freePort } from "../../src/sandbox/free-port.ts";
import { accountsOn } from "../support/accounts.ts";
import { Command } from "../support/command.ts";
import { JOBS, useSite } from "../support/site.ts";
import { playLogs } from "../support/stand-in-logs.ts";
import { waitFor } from "../support/wait-for.ts";

const SERVICES = "/api/v1/namespaces/default/services";

const site = useSite({});
const { account, grant } = accountsOn(() => site.plane);
const scratch = mkdtempSync(join(tmpdir(), "berth-run-"));
afterAll(() => rmSync(scratch, { recursive: true }));

const run = (words: string, env = {}) => berth(`run ${words}`, env);

function berth(words: string, env = {}) {
  const usual = {
    KUBECONFIG: site.plane.kubeconfig,
    BERTH_SERVER: site.berth.url,
    BERTH_RUN_IMAGE: "busybox",
  };
  return new Command(words.split(/ +/), { ...usual, ...env }).exited;
}

function file(name: string, text: string): string {
  writeFileSync(join(scratch, name), text);
  return join(scratch, name);
}

const namesIn = async (path) => (await site.client.get(path)).items.map(({ metadata }) => metadata.name);

test("it starts a gang, and after that a sweep that is wider than the cluster", async () => {
  await site.addNodes(4);
  const gang = "--name train --image my/trainer --nodes 2 --gpus 8 --time 4h -- torchrun train.py";
  const sweep =
    "--name sweep --image my/trainer --array 0-199 --gpus 1 --time 30m --after train -- python evaluate.py";
  expect(await run(gang)).toEqual({ code: 0, output: "Submitted train.\nIt has started.\n" });
  expect((await run(sweep)).output).toMatch(
    /^Submitted sweep.\nIt is expected to start in .*WaitingForDependency/,
  );

  const { metadata } = await site.client.get(`${JOBS}/train`);
  expect((await site.client.get(`${SERVICES}/train`)).metadata.ownerReferences).toMatchObject([
    { uid: metadata.uid },
  ]);
  await site.running("train", 2);
  await site.finish("train");
  await site.running("sweep", 32);
  expect(await site.berth.group("sweep", { state: "running" })).toMatchObject({ submitter: "admin" });

  await site.client.delete(`${JOBS}/train`, { propagationPolicy: "Background" });
  await waitFor("the Service to go with its Job", async () => !(await namesIn(SERVICES)).includes("train"));
});

test("a failure is not tried again, and does not stop an array's other tasks", async () => {
  const annotations = { "sandbox.berth.dev/run-for": "0s", "sandbox.berth.dev/exit-code": "1" };
  await site.addNodes(1, { annotations });
  const exits = await Promise.all([
    run("--name once --wait -- false"),
    run("--name each --array 1-3%1 --wait -- false"),
  ]);
  expect(exits.map(({ code }) => code)).toEqual([2, 2]);
  expect((await site.job("once", "Failed")).status.failed).toBe(1);
  expect((await site.job("each", "Failed")).status).toMatchObject({ failed: 3, failedIndexes: "0-2" });
});

test("a name means the newest submission, and each keeps its own outcome", async () => {
  await site.addNodes(1);
  const script = file("twice.sh", "\uFEFF#!/bin/bash\r\n#SBATCH -J twice\r\nfalse\r\n");
  expect(await run(`--wait ${script}`)).toMatchObject({
    code: 2,
    output: expect.stringMatching(/^Submitted twice\.$/m),
  });
  const { code, output } = await run("--name twice --array 1-2 --wait -- sleep 1");
  expect([code, output]).toEqual([0, expect.stringMatching(/^Submitted twice-\w{5}\.$/m)]);
  expect((await berth("wait twice")).code).toBe(0);
  expect((await run("--after twice --wait -- true")).code).toBe(0);
  expect((await run(`--wait ${script}`)).code).toBe(2);
  expect((await run("--after twice --wait -- true")).code).toBe(5);
});

test("jobs that are submitted at once under one name are separate runs, which --parsable tells apart", async () => {
  await site.addNodes(1);
  const pair = await Promise.all(["true", "false"].map((it) => run(`--name pair --wait -- ${it}`)));
  expect(pair.map(({ code }) => code)).toEqual([0, 2]);

  const submit = async () => (await run("--name loop --nodes 2 --parsable -- train")).output.trim();
  const [first, second] = [await submit(), await submit()];
  await site.running("loop", 4);
  expect((await berth("cancel loop")).output).toContain("several live runs");
  expect((await berth(`cancel ${first}`)).code).toBe(0);
  expect((await namesIn(JOBS)).filter((name) => name.startsWith("loop"))).toEqual([second]);
  await playLogs(site);
  expect((await berth("logs loop --rank 1")).output).toMatch(new RegExp(`^hello from ${second}-1-\\w+\\n$`));
});

test("a job takes less time in order to start before a reservation, and cannot then be extended into it", async () => {
  await site.addNodes(1);
  await run("--name half --gpus 4 --time 2h -- train");
  await run("--name whole --gpus 8 --time 1h -- train");
  await run("--name flexible --gpus 4 --time 8h --min-time 1h -- train");
  const { timeLimit, history } = await site.berth.group("flexible", { state: "running" });
  expect(timeLimit).toMatch(/^1h5\dm/);
  expect(history.map(({ event }) => event)).toContain("Shortened");
  expect(await berth("extend flexible --by 1h")).toEqual({
    code: 1,
    output: expect.stringMatching(/reserv/),
  });
});

test.for([
  ["--mem=4G", "In place of sbatch's --mem, use --memory."],
  ["-c4", "In place of sbatch's -c, use --cpus."],
  ["-n 4", "Here -n is the namespace"],
])("sbatch's %s is explained", async ([flag, advice]) => {
  expect(await run(`${flag} -- date`)).toEqual({ code: 1, output: expect.stringContaining(advice) });
});

test("it acts as its user, and leaves no Job if the Service is refused", async () => {
  const kubeconfig = parse(readFileSync(site.plane.kubeconfig, "utf8"));
  kubeconfig.users[0].user = { token: await account("ada") };
  const env = { KUBECONFIG: file("ada.json", JSON.stringify(kubeconfig)) };
  await grant("ada", "Role", { apiGroups: ["batch"], resources: ["jobs"], verbs: ["create", "delete"] });
  await waitFor("her role to count", async () => (await run("--name hers -- true", env)).code === 0);
  expect((await site.berth.group("hers")).submitter).toBe("system:serviceaccount:default:ada");

  expect(await run("--nodes 2 -- true", env)).toEqual({
    code: 1,
    output: expect.stringContaining("services is forbidden"),
  });
  expect(await namesIn(JOBS)).toEqual(["hers"]);
});

test("it succeeds without Berth's API, and says so", async () => {
  const { code, output } = await run("--name alone -- true", {
    BERTH_SERVER: `http://127.0.0.1:${await freePort()}`,
  });
  expect([code, await namesIn(JOBS)]).toEqual([0, ["alone"]]);
  expect(output).toMatch(
    /Submitted alone.\nberth: The Job is made, but its start is not known: cannot reach Berth/,
  );
});

test("--dry-run needs no cluster, and kubectl takes what it prints", async () => {
  const env = { KUBECONFIG: join(scratch, "absent") };
  const flags =
    "--name dry --nodes 2 --time 1h --notice 1m --mount data:/data --selector a=b --tolerate spot";
  const list = JSON.parse((await run(`--dry-run --json ${flags} -- echo no 010`, env)).output);
  expect(list).toMatchObject({ kind: "List", items: [{ kind: "Job" }, { kind: "Service" }] });
  const manifests = file("dry.yaml", (await run(`--dry-run ${flags} -- echo no 010`, env)).output);
  expect(await site.kubectl("create", "--dry-run=server", "-f", manifests, "-o=name")).toBe(
    "job.batch/dry\nservice/dry\n",
  );

  const widest = file("widest.yaml", (await run("--dry-run --array 1-100000 -- true", env)).output);
  expect(
    await site.kubectl("create", "--dry-run=server", "-f", widest, "-o=jsonpath={.spec.completions}"),
  ).toBe("100000");
  expect(await namesIn(JOBS)).toEqual([]);
});
