import { appendFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { onTestFinished, vi } from "vitest";
import { MINUTE, SECOND } from "../../src/core/base/duration.ts";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import { runProbe } from "../../src/probe/probe.ts";
import { Report } from "../../src/probe/report.ts";
import { readSettings, type Variables } from "../../src/probe/settings.ts";
import { stage } from "../../src/probe/stage.ts";
import { FakeBraket } from "../support/fake-braket.ts";
import { FakeIbm } from "../support/fake-ibm.ts";
import { serveJson } from "../support/json-server.ts";
import "../support/loopback-only.js";
import { LockstepClock } from "./lockstep-clock.ts";

export const POD_UID = "0b5c1d6e-8f0a-4c57-9d3b-2a6f4e7c8d91";
/** A Wednesday. */
export const START = Date.parse("2026-03-04T12:00:00Z");

/** A producer's pod, with both vendors and a stand-in for Berth. Its probe is the real one, on a test's clock. */
export async function makePod() {
  const clock = new LockstepClock(START);
  const folder = scratchFolder();
  await stage(folder.path);
  utimesSync(join(folder.path, "hook/sitecustomize.py"), new Date(START), new Date(START));

  const berth = {
    status: 200,
    done: false,
    producerExited: false,
    cancel: false,
    keep: false,
    consumersEnded: false,
  };
  const reports: (Report & { at: number; token?: string })[] = [];
  const server = await serveJson(({ path, headers, body }) => {
    if (path !== "/v1/reports") return [404];
    reports.push({ ...Report.parse(body), at: clock.now(), token: headers.authorization });
    return [berth.status, berth];
  });
  const [braket, ibm] = await Promise.all([FakeBraket.start(clock), FakeIbm.start(clock)]);
  // The AWS SDK reads the process's own variables. They are never put back, so a late call stays on loopback.
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(braket.env)) vi.stubEnv(name, value);

  let stop = async (): Promise<void> => {};
  onTestFinished(async () => {
    await stop();
    for (const it of [server, braket, ibm]) it.close();
  });

  const env = {
    BERTH_DIR: folder.path,
    BERTH_POD_UID: POD_UID,
    BERTH_REPORT_URL: server.url,
    BERTH_REPORT_TOKEN_FILE: folder.write("token", "first-token\n"),
    HOME: folder.path,
  };

  const pod = {
    clock,
    berth,
    braket,
    ibm,
    reports,
    env,
    folder,
    log: "",
    running: false,
    get last() {
      return reports.at(-1)!;
    },
    append: (text: string) => appendFileSync(join(folder.path, "tasks"), text),
    record: (...ids: string[]) => pod.append(ids.map((id) => `${id}\n`).join("")),

    /** Starts the probe, or restarts it. */
    async start(variables: Variables = {}): Promise<void> {
      await stop();
      const control = new AbortController();
      const log = pino({}, { write: (line) => (pod.log += line) });
      clock.loops = 3;
      pod.running = true;
      const run = runProbe({ ...readSettings({ ...env, ...variables }), clock, log }, control.signal).finally(
        () => {
          clock.loops = 0;
          pod.running = false;
        },
      );
      stop = async () => {
        control.abort();
        await clock.pass(MINUTE, () => !pod.running);
        await run;
      };
      await clock.pass(0);
    },

    /** Does what SIGTERM does, and lets time pass until the probe has ended. */
    terminate: () => stop(),

    /** Records a task as the hook does. */
    note(id: string, submission: string): void {
      appendFileSync(join(folder.path, "submissions"), `${id} ${submission} app 0\n`);
      pod.record(id);
    },

    /** Lets time pass until a new report will do, and returns that. */
    async reported(will: (report: Report) => unknown, withinMs = 12 * SECOND): Promise<Report> {
      const from = reports.length;
      const find = () => reports.slice(from).find(will);
      await clock.pass(withinMs, find);
      const report = find();
      if (!report)
        throw new Error(`No such report within ${withinMs} ms. The last: ${JSON.stringify(pod.last)}`);
      return report;
    },
  };
  return pod;
}

export type Pod = Awaited<ReturnType<typeof makePod>>;
