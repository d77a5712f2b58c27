import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../src/core/base/duration.ts";
import { scratchFolder } from "../../src/kube/client/loopback.fixture.ts";
import type { Report } from "../../src/probe/report.ts";
import { findAccount } from "../../src/probe/vendors/ibm-account.ts";
import { makePod, POD_UID } from "./pod.ts";

const seen = ({ tasks }: Report) => tasks[0]?.resultUri;

async function behind(others: number) {
  const pod = await makePod();
  const job = pod.ibm.submit();
  pod.ibm.others = others;
  pod.record(job.id);
  return { pod, ibm: pod.ibm, job };
}

test("a job has an estimate as the queue shortens, and a position only once it is alone", async () => {
  const { pod, ibm, job } = await behind(20);
  await pod.start(ibm.env);
  const first = await pod.reported(seen);
  expect(first.tasks).toEqual([
    { id: job.id, state: "queued", resultUri: `${ibm.env.QISKIT_IBM_URL}/jobs/${job.id}/results` },
  ]);
  // The queue ends up as long as it was, but ten have left it.
  for (const others of [15, 25, 20]) {
    ibm.others = others;
    await pod.clock.pass(15 * SECOND);
  }
  expect(pod.last.estimateSeconds).toBeLessThan(first.estimateSeconds! / 2);
  ibm.others = 1;
  await pod.clock.pass(15 * SECOND);
  expect(pod.last.estimateSeconds).toBeGreaterThan(0);
  expect(pod.reports.filter(({ tasks }) => tasks[0]!.position)).toEqual([]);
  ibm.others = 0;
  await pod.reported(({ tasks }) => tasks[0]!.position === 1);
});

test.each([
  { state: true, status: "internal" },
  { state: false, status: "active" },
  { status: "paused" },
  { state: true, length_queue: null },
])("a backend that is %o gives neither position nor estimate", async (status) => {
  const { pod, ibm } = await behind(0);
  ibm.backendStatus = status;
  await pod.start(ibm.env);
  const { tasks, estimateSeconds } = await pod.reported(seen);
  expect([tasks[0]!.position, estimateSeconds]).toEqual([undefined, undefined]);
});

test.each([{ state: true, status: "online" }, { status: "Online" }, { state: true }])(
  "a backend that is %o takes jobs",
  async (status) => {
    const { pod, ibm } = await behind(0);
    ibm.backendStatus = status;
    await pod.start(ibm.env);
    expect((await pod.reported(seen)).tasks[0]!.position).toBe(1);
  },
);

test.each([
  ["Running", "running"],
  ["Completed", "completed"],
  ["Failed", "failed"],
  ["Cancelled", "cancelled"],
  ["Cancelled - Ran too long", "failed"],
] as const)("a job that is %s is %s", async (status, state) => {
  const { pod, ibm, job } = await behind(5);
  job.status = status;
  await pod.start(ibm.env);
  expect((await pod.reported(seen)).tasks[0]!.state).toBe(state);
});

test("one token serves until it is old or refused", async () => {
  const { pod, ibm } = await behind(50);
  const logins = () => ibm.calls.filter((call) => call === "POST /identity/token").length;
  pod.record(ibm.submit().id);
  await pod.start(ibm.env);
  await pod.clock.pass(MINUTE);
  expect(logins()).toBe(1);
  pod.clock.jump(HOUR);
  await pod.clock.pass(15 * SECOND);
  expect([logins(), pod.reports.some(({ problem }) => problem)]).toEqual([2, false]);

  ibm.tokens.clear();
  await pod.reported(({ problem }) => problem);
  await pod.reported(({ problem }) => !problem);
  expect(logins()).toBe(3);
});

test.each([
  [{ QISKIT_IBM_TOKEN: "wrong-key" }, "IBM Cloud's token service answered 400"],
  [{ QISKIT_IBM_TOKEN: "" }, "there is no IBM account; set QISKIT_IBM_TOKEN"],
  [{ QISKIT_IBM_INSTANCE: "my-instance" }, "set QISKIT_IBM_INSTANCE to the instance's CRN"],
  [{ QISKIT_IBM_INSTANCE: "crn:v1:another" }, "IBM Quantum answered 403"],
])("%o is a problem of credentials", async (variables, message) => {
  const { pod, ibm } = await behind(0);
  await pod.start({ ...ibm.env, ...variables });
  expect((await pod.reported(({ problem }) => problem)).problem).toEqual({ kind: "credentials", message });
  expect(pod.log).not.toMatch(/wrong-key|dummy/);
});

test("an outage passes", async () => {
  const { pod, ibm } = await behind(0);
  ibm.failWith = 503;
  await pod.start(ibm.env);
  expect((await pod.reported(({ problem }) => problem)).problem!.kind).toBe("outage");
  ibm.failWith = undefined;
  expect((await pod.reported(seen)).problem).toBeUndefined();
});

test("jobs are found by tag, over several pages, with QRMI's variables", async () => {
  const pod = await makePod();
  const { ibm } = pod;
  ibm.submit(["berth-pod-uid:another"]);
  const ids = Array.from({ length: 201 }, () => ibm.submit(["vqe", `berth-pod-uid:${POD_UID}`]).id);
  await pod.start({
    BERTH_QRMI_TYPE: "qiskit-runtime-service",
    ibm_fake_QRMI_IBM_QRS_IAM_APIKEY: ibm.env.QISKIT_IBM_TOKEN,
    ibm_fake_QRMI_IBM_QRS_SERVICE_CRN: ibm.env.QISKIT_IBM_INSTANCE,
    ibm_fake_QRMI_IBM_QRS_ENDPOINT: ibm.env.QISKIT_IBM_URL,
    ibm_fake_QRMI_IBM_QRS_IAM_ENDPOINT: ibm.env.IAM_URL,
  });
  const { tasks } = await pod.reported(({ tasks }) => tasks.length > 0);
  expect(tasks.map(({ id }) => id)).toEqual(ids);
});

test.each([
  ["us-east", false, "https://quantum.cloud.ibm.com/api/v1"],
  ["eu-de", false, "https://eu-de.quantum.cloud.ibm.com/api/v1"],
  ["us-east", true, "https://private.us-east.quantum.cloud.ibm.com/api/v1"],
])("a saved account in %s (private: %s) leads to %s", async (region, private_endpoint, apiUrl) => {
  const home = scratchFolder();
  const instance = `crn:v1:bluemix:public:quantum-computing:${region}:a/1:2::`;
  const mine = { token: "mine", instance, url: "https://cloud.ibm.com", private_endpoint };
  mkdirSync(join(home.path, ".qiskit"));
  const accounts = { old: { token: "old" }, work: { ...mine, is_default_account: true } };
  home.write(".qiskit/qiskit-ibm.json", JSON.stringify(accounts));
  expect(await findAccount({ HOME: home.path })).toMatchObject({ apiKey: "mine", crn: instance, apiUrl });
});

test("the variables of Fluence's manifests name an account", async () => {
  const crn = "crn:v1:bluemix:public:quantum-computing:us-east:a/1:2::";
  const account = await findAccount({ IBM_CLOUD_TOKEN: "mine", IBM_CLOUD_CRN: `${crn}\n` });
  expect(account).toMatchObject({ apiKey: "mine", crn });
});
