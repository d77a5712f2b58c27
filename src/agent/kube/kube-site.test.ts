import { pino } from "pino";
import { expect, test } from "vitest";
import type { Delivery } from "../../hub/schemas.ts";
import { ApiError } from "../../kube/client/client.ts";
import type { HubApi } from "../hub-api.ts";
import { JobRunner } from "../job-runner.ts";
import { KubeSite, type KubeSiteOptions } from "./kube-site.ts";

const JOB = {
  id: "job",
  kind: "batch/v1/Job",
  namespace: "vision",
  name: "train",
  state: "accepted",
} as Delivery;
const OWN = { metadata: { uid: "uid", labels: { "berth.dev/hub-job": JOB.id } } };

test.each([
  ["is declined", undefined, "declined"],
  ["stays, if what used the quota up is an earlier try that landed late", OWN, "queued"],
])("a job that a quota refuses %s", async (_, landed, update) => {
  const said: string[] = [];
  const reportJob: HubApi["reportJob"] = async (_id, { state }) => {
    said.push(state);
    return JOB;
  };
  let present: object | undefined;
  const workloads = {
    allows: () => true,
    find: async () => present,
    async create() {
      present = landed;
      throw new ApiError(403, "exceeded quota");
    },
  };
  await new JobRunner(
    { reportJob } as HubApi,
    new KubeSite({ workloads } as unknown as KubeSiteOptions),
    pino({ level: "silent" }),
  ).start(JOB);
  expect(said).toEqual(["accepted", update]);
});

/** Delivers a job twice at most, to a cluster that fails its one create. */
async function tryOnce(error: Error) {
  let job = { ...JOB, claims: [] } as Delivery;
  const done: string[] = [];
  const reportJob: HubApi["reportJob"] = async (_id, { state, message }) => {
    if (state !== "accepted") done.push(state);
    job = { ...job, message: message ?? job.message };
    return job;
  };
  const workloads = {
    allows: () => true,
    find: async () => undefined,
    deleteClaims: async () => done.push("claims deleted"),
    async create(_job, _kind, announce) {
      await announce();
      done.push("create");
      throw error;
    },
  };
  const site = new KubeSite({ workloads } as unknown as KubeSiteOptions);
  const runner = new JobRunner({ reportJob } as HubApi, site, pino({ level: "silent" }));
  await runner.start(job).catch(() => runner.start(job));
  return done;
}

test.each([
  ["goes elsewhere if its name has just been taken", new ApiError(409, "exists"), "declined"],
  ["goes elsewhere if the API server is too busy", new ApiError(429, "slow down"), "declined"],
  ["fails if the API server times out", new ApiError(504, "timeout"), "failed"],
  ["fails if no answer comes", new Error("other side closed"), "failed"],
])("a job with only one try %s, and leaves no claims", async (_, error, end) => {
  expect(await tryOnce(error)).toEqual(["create", "claims deleted", end]);
});
