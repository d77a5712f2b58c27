import { expect, test } from "vitest";
import { engineApi, gpuNode } from "../../../test/support/engine-api.ts";
import { StateCollector } from "./state-collector.ts";

const GPU = "nvidia.com/gpu";

test("the hub is told the parts that the scheduler's own capacity report has", async () => {
  const { app } = await engineApi([gpuNode("a"), gpuNode("b", { cordoned: true })]);
  const shapes = [{ name: "one", roles: [{ count: 1, requests: { [GPU]: 3 } }] }];
  await app.inject({ method: "POST", url: "/v1/holds", body: { namespace: "default", shapes, ttl: "10m" } });
  const collector = new StateCollector(undefined, async (path) => (await app.inject(`/${path}`)).json());
  const { berth } = await collector.collect();
  expect(berth.capacity[GPU]).toEqual({ total: 16, used: 0, held: 3, reserved: 0, unavailable: 8, free: 5 });
});
