import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { MINUTE, SECOND } from "../../src/core/base/duration.ts";
import type { Report } from "../../src/probe/report.ts";
import { DIGEST, podWithVendors, VENDORS } from "./vendors.ts";

const seen = ({ tasks }: Report) => tasks.every(({ resultUri }) => resultUri);

test("the hook's notes tell six vendors apart, and are reported", async () => {
  const { pod, env, own } = await podWithVendors();
  const tasks = VENDORS.map(([vendor, running]) => {
    const { id, submission, job } = own(vendor);
    job.status = running;
    return { id, submission, state: "running" };
  });
  await pod.start(env);
  expect((await pod.reported(seen)).tasks).toMatchObject(tasks);
});

test.each([
  ["iqm", { completed: "completed", failed: "failed", cancelled: "cancelled" }],
  ["ionq", { submitted: "queued", completed: "completed", failed: "failed", canceled: "cancelled" }],
  ["quantinuum", { CANCELLING: "queued", COMPLETED: "completed", ERROR: "failed", DEPLETED: "failed" }],
  ["azure", { Cancelling: "queued", Finishing: "running", Succeeded: "completed", Failed: "failed" }],
] as const)("without the hook, a pool names %s, whose statuses are %o", async (vendor, states) => {
  const { pod, env, submit } = await podWithVendors();
  for (const status of Object.keys(states)) {
    const { id, job } = submit(vendor);
    job.status = status;
    pod.record(id);
  }
  await pod.start({ ...env, BERTH_VENDOR: vendor });
  expect((await pod.reported(seen)).tasks.map(({ state }) => state)).toEqual(Object.values(states));
});

test.each([
  [3, 4],
  [0, 1],
  [null, undefined],
])("at IQM, %s jobs ahead is position %s", async (ahead, position) => {
  const { pod, fakes, env, own } = await podWithVendors();
  fakes.iqm.ahead = ahead;
  own("iqm");
  await pod.start(env);
  expect((await pod.reported(seen)).tasks[0]!.position).toBe(position);
});

test("at Nexus only a 0 is a position, and a token that has expired is renewed", async () => {
  const { pod, fakes, env, own } = await podWithVendors();
  fakes.quantinuum.position = 1;
  own("quantinuum");
  await pod.start(env);
  expect((await pod.reported(seen)).tasks[0]!.position).toBeUndefined();
  Object.assign(fakes.quantinuum, { position: 0, token: randomUUID() });
  await pod.reported(({ tasks }) => tasks[0]!.position === 1);
});

test("IonQ's prediction counts down, and starts again when it changes", async () => {
  const { pod, fakes, env, own } = await podWithVendors();
  fakes.ionq.predictedWaitMs = 10 * MINUTE;
  own("ionq");
  await pod.start(env);
  await pod.clock.pass(30 * SECOND);
  expect(pod.last.estimateSeconds).toBeCloseTo(572, -1);
  fakes.ionq.predictedWaitMs = 2 * MINUTE;
  await pod.reported(({ estimateSeconds }) => estimateSeconds! > 110 && estimateSeconds! <= 120, 20 * SECOND);
  expect(pod.last.tasks[0]!.position).toBeUndefined();
});

test("Azure's estimate is the target's average less the job's age, and no signature is reported", async () => {
  const { pod, fakes, env, own } = await podWithVendors();
  const { id, submission } = own("azure");
  await pod.start(env);
  const { tasks, estimateSeconds } = await pod.reported(seen);
  const resultUri = `${fakes.azure.url}/storage/job-${id}/rawOutputData`;
  expect(tasks).toEqual([{ id, submission, state: "queued", resultUri }]);
  expect(estimateSeconds).toBeCloseTo(600 - 120, -1);
});

test.each(["secret", "workload identity"])(
  "Azure takes a %s, at the workspace that the hook saw",
  async (kind) => {
    const { pod, fakes, own } = await podWithVendors();
    pod.folder.write("endpoints/azure", fakes.azure.workspaceUrl);
    own("azure");
    const proof =
      kind === "secret"
        ? { AZURE_CLIENT_SECRET: "dummy-proof" }
        : { AZURE_FEDERATED_TOKEN_FILE: pod.folder.write("identity", "dummy-proof\n") };
    await pod.start({
      AZURE_AUTHORITY_HOST: fakes.azure.url,
      AZURE_TENANT_ID: "tenant",
      AZURE_CLIENT_ID: "app",
      ...proof,
    });
    expect((await pod.reported(seen)).problem).toBeUndefined();
  },
);

test.each(["QRMI's variables", "a file of tokens"])("IQM is reached with %s", async (kind) => {
  const { pod, fakes, own } = await podWithVendors();
  const { IQM_SERVER_URL, IQM_TOKEN } = fakes.iqm.env;
  const IQM_TOKENS_FILE = pod.folder.write("tokens.json", JSON.stringify({ access_token: IQM_TOKEN }));
  const qrmi = { garnet_QRMI_IQM_ISA_ENDPOINT: IQM_SERVER_URL, garnet_QRMI_IQM_ISA_TOKEN: IQM_TOKEN };
  own("iqm");
  await pod.start(kind === "QRMI's variables" ? qrmi : { IQM_SERVER_URL, IQM_TOKENS_FILE });
  expect((await pod.reported(seen)).tasks[0]!.position).toBe(6);
});

test.each([
  ["iqm", { IQM_TOKEN: "wrong-key" }, "IQM answered 401"],
  ["iqm", { IQM_SERVER_URL: "" }, "set IQM_SERVER_URL"],
  ["ionq", { IONQ_API_KEY: "wrong-key" }, "IonQ answered 401"],
  ["ionq", { IONQ_API_KEY: "" }, "set IONQ_API_KEY"],
  ["quantinuum", { NEXUS_TOKEN_PATH: "elsewhere" }, "elsewhere/token.json cannot be read (ENOENT)"],
  ["azure", { AZURE_QUANTUM_CONNECTION_STRING: "ApiKey=wrong-key" }, "set AZURE_QUANTUM_CONNECTION_STRING"],
] as const)("at %s, %o is a problem of credentials", async (vendor, variables, message) => {
  const { pod, env, own } = await podWithVendors();
  own(vendor);
  await pod.start({ ...env, ...variables });
  const { problem } = await pod.reported((report) => report.problem);
  expect(problem).toEqual({ kind: "credentials", message: expect.stringContaining(message) });
  expect(pod.log).not.toMatch(/wrong-key|dummy/);
});

test("a task of a vendor that only QRMI knows needs a command", async () => {
  const { pod, env } = await podWithVendors();
  pod.note(randomUUID(), `qrmi.${DIGEST}`);
  await pod.start({ ...env, BERTH_VENDOR: "ionq" });
  expect((await pod.reported((report) => report.problem, MINUTE)).problem!.message).toMatch(
    /BERTH_PROBE_COMMAND/,
  );
});
