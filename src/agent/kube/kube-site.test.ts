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
