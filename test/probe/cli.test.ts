import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { certificate, scratchFolder, serve } from "../../src/kube/client/loopback.fixture.ts";
import { PATHS, SHARED_DIR, TAG_KEY, VARIABLES } from "../../src/probe/layout.ts";
import type { Report } from "../../src/probe/report.ts";
import { Command } from "../support/command.ts";
import { makePod } from "./pod.ts";

const HOOK = readFileSync("python/berth_hook.py", "utf8");
const SDK_FILES = readdirSync("python/berth_sdks").filter((name) => name.endsWith(".py"));

function probe(env: NodeJS.ProcessEnv): Command {
  const command = new Command(["probe"], {
    ...env,
    NODE_OPTIONS: "--import=./test/support/loopback-only.js",
  });
  onTestFinished(async () => void (await command.kill()));
  return command;
}

test("stage opens the volume to any user, and loses no task when it runs again", async () => {
  const { path, write } = scratchFolder();
  const stage = () => new Command(["probe", "stage"], { BERTH_DIR: path }).exited;
  expect(await stage()).toEqual({ code: 0, output: "" });
  write("tasks", "4711\n");
  expect(await stage()).toEqual({ code: 0, output: "" });
  const read = (name: string) => readFileSync(join(path, name), "utf8");
  expect([read("hook/sitecustomize.py"), read("tasks")]).toEqual([HOOK, "4711\n"]);
  const mode = (name: string) => (statSync(join(path, name)).mode & 0o777).toString(8);
  expect(["hook", "pythonpath", "tasks", "hook/sitecustomize.py"].map(mode).join(" ")).toBe(
    "777 777 666 644",
  );
  expect(["endpoints", "closing", "submissions", "sessions"].map(mode).join(" ")).toBe("777 777 666 666");
  expect(readdirSync(join(path, PATHS.sdksDir))).toEqual(SDK_FILES);
});

test("the hook uses the names that the webhook and the probe do", () => {
  const source = HOOK + SDK_FILES.map((name) => readFileSync(`python/berth_sdks/${name}`, "utf8")).join("");
  const { dir, podUid, role, container, earlierTasks } = VARIABLES;
  const { hookDir, hook, sdksDir, signal, ...files } = PATHS;
  for (const name of [
    SHARED_DIR,
    TAG_KEY,
    ...Object.values(files),
    dir,
    podUid,
    role,
    container,
    earlierTasks,
  ])
    expect(source).toContain(`"${name}"`);
});

test("it reports over TLS until its task is at the front and Berth says done", async () => {
  const { env, braket, record } = await makePod();
  const tls = certificate("berth");
  const berth = await serve({
    tls,
    async handle({ request, reply }) {
      const { tasks } = (await json(request)) as Report;
      reply(200, { done: tasks[0]?.position === 1, producerExited: true });
    },
  });
  record(braket.submit().quantumTaskArn);
  const { exited } = probe({ ...env, ...braket.env, BERTH_REPORT_URL: berth.url, BERTH_REPORT_CA: tls.cert });
  expect(await exited).toEqual({ code: 0, output: expect.stringContaining("Berth needs no more reports") });
});

test("it gives its token to no server that it cannot trust, and SIGTERM ends it with 0", async () => {
  const { env } = await makePod();
  let requests = 0;
  const berth = await serve({ tls: certificate("berth"), handle: () => requests++ });
  const command = probe({ ...env, BERTH_REPORT_URL: berth.url, BERTH_REPORT_CA: "" });
  await command.said(/cannot report to Berth \(DEPTH_ZERO_SELF_SIGNED_CERT\)/);
  expect([(await command.kill("SIGTERM")).code, requests]).toEqual([0, 0]);
});

test("on SIGTERM it asks Berth once more, cancels as it is told to, says so and ends with 0", async () => {
  const { env, braket, record } = await makePod();
  const berth = await serve();
  const task = braket.submit();
  record(task.quantumTaskArn);
  const command = probe({ ...env, ...braket.env, BERTH_REPORT_URL: berth.url });
  const first = await berth.next();
  const exited = command.kill("SIGTERM");
  first.reply(200, { done: false, producerExited: false });
  let report: Report | undefined;
  while (!report?.uncancelled) {
    const { request, reply } = await berth.next();
    report = (await json(request)) as Report;
    reply(200, { done: false, producerExited: false, cancel: true });
  }
  expect([(await exited).code, report.uncancelled, task.status]).toEqual([0, [], "CANCELLED"]);
});

test("in a consumer it ends at once, and without its variables it says so and fails no pod", async () => {
  expect(await probe({ BERTH_ROLE: "consumer" }).exited).toEqual({ code: 0, output: "" });
  expect(await probe({}).exited).toEqual({
    code: 0,
    output: expect.stringContaining("BERTH_POD_UID is not set"),
  });
});

test("where it would be started again, it stays until it is told to stop", async () => {
  const command = probe({ BERTH_ROLE: "consumer", BERTH_PROBE_STAY: "true" });
  await command.said(/stays until its pod ends/);
  // A process that had gone on to exit would have done so before another has started and ended.
  expect(await Promise.race([command.exited, probe({}).exited.then(() => "stays")])).toBe("stays");
  expect((await command.kill("SIGTERM")).code).toBe(0);
});
