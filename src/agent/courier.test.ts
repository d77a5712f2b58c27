import { pino } from "pino";
import { expect, test } from "vitest";
import type { Delivery } from "../hub/schemas.ts";
import { ApiError } from "../kube/client/client.ts";
import { Courier } from "./courier.ts";
import type { Uplink } from "./uplink.ts";
import type { Workloads } from "./workloads.ts";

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
])("a job that a quota refuses %s", async (_, landed, word) => {
  const said: string[] = [];
  const tell: Uplink["tell"] = async (_id, { state }) => {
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
  await new Courier({ tell } as Uplink, workloads as unknown as Workloads, pino({ level: "silent" })).start(
    JOB,
  );
  expect(said).toEqual(["accepted", word]);
});
