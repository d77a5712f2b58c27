import { describe, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import {
  cel,
  claimTemplate,
  deviceClass,
  fromTemplates,
  request,
  resourceClaim,
  sharing,
} from "../../test/support/devices.ts";
import { engineApi } from "../../test/support/engine-api.ts";
import { berth } from "../../test/support/in-process.ts";
import { GPU, job } from "../../test/support/manifests.ts";
import { scratchFolder } from "../kube/client/loopback.fixture.ts";
import { DEVICE_CLASSES, lookupOfClasses } from "../kube/devices/classes.ts";
import { CLAIM_TEMPLATES } from "../kube/devices/pod-devices.ts";
import { devicesIn, withInventory } from "../sim/devices.ts";
import { nodeOf } from "../sim/job.ts";

vi.setConfig({ testTimeout: 60_000 });

const named = (name) => `${name}.deviceclass.resource.k8s.io/devices`;
const H100 = cel('device.attributes["example.com"].model == "h100"');

/** Two nodes, each with 4 GPUs of which one is an H100, a NIC of 100 units, and one of the same 3 disks. */
function cluster(config = {}) {
  const nodes = ["a", "b"].map((name) =>
    withInventory(nodeOf(name, { cpu: 6000 }), {
      devices: [
        ...devicesIn(name, GPU, 4, (i) => ({ attributes: { "example.com/model": i ? "t4" : "h100" } })),
        ...devicesIn(`${name}-nic`, named("nic"), 1, () => ({
          shareable: true,
          capacity: { rate: { value: 100_000 } },
        })),
        ...devicesIn("fabric", named("disk"), 3, () => ({ pooled: true, reach: [] })),
      ],
    }),
  );
  const classes = [
    deviceClass("gpu", { extendedResourceName: GPU }),
    deviceClass("nic"),
    deviceClass("disk"),
  ];
  const known = lookupOfClasses(classes.map(DEVICE_CLASSES.keep));
  const get = (source, namespace, name) =>
    source === CLAIM_TEMPLATES && `${namespace}/${name}` === "default/pair"
      ? { devices: { requests: [request({ count: 2 })] } }
      : known.get(source, namespace, name);
  return engineApi(nodes, { config, lookup: { ...known, get } });
}

const specOf = (...requests) => ({ devices: { requests } });
const claiming = (exactly, more = {}) => ({
  resourceClaims: [{ name: "c", spec: specOf(request(exactly)), ...more }],
});
const post = (app, url, role, more = {}) => {
  const shapes = [{ name: "s", roles: [{ count: 1, requests: { cpu: "1" }, ...role }] }];
  return app.inject({ method: "POST", url: `/v1/${url}`, body: { namespace: "default", shapes, ...more } });
};
const fitOf = async (app, role) => (await post(app, "capacity/query", role, { most: true })).json().shapes[0];

describe("a query", () => {
  const alternatives = [
    { name: "fast", deviceClassName: "gpu", selectors: H100 },
    { name: "slow", deviceClassName: "gpu", count: 3 },
  ];

  test.for<[string, object, number]>([
    ["a claim's spec", claiming({ count: 3 }), 2],
    ["a selector", claiming({ selectors: H100 }), 2],
    ["a template in the namespace", fromTemplates("pair"), 4],
    ["a template that is stated too", claiming({}, { resourceClaimTemplateName: "pair" }), 8],
    [
      "alternatives",
      { resourceClaims: [{ name: "c", spec: specOf({ name: "r", firstAvailable: alternatives }) }] },
      4,
    ],
    ["all of a class", claiming({ allocationMode: "All" }), 2],
    ["a share", claiming({ deviceClassName: "nic", capacity: { requests: { rate: 30 } } }), 6],
    ["devices on the network", claiming({ deviceClassName: "disk" }), 3],
    ["a claim that its pods share, on one node", claiming({ count: 4 }, { resourceClaimName: "all" }), 6],
    ["a class's extended name", { requests: { [GPU]: 2 } }, 4],
    ["that class's own name", { requests: { [named("gpu")]: 2 } }, 4],
    ["a container's name for it", { requests: { "deviceclass.resource.kubernetes.io/gpu": 2 } }, 4],
    ["a class with no other name", { requests: { [named("disk")]: 2 } }, 1],
  ])("counts the pods that fit with %s", async ([, role, most]) => {
    const { app } = await cluster();
    expect(await fitOf(app, { ...role, count: most })).toMatchObject({ fits: "now", most });
    expect(await fitOf(app, { ...role, count: most + 1 })).toMatchObject({
      most,
      message: expect.any(String),
    });
  });

  test.for<[object, RegExp]>([
    [
      claiming({ deviceClassName: "fpga" }),
      /^Its claim c asks for DeviceClass fpga, which does not exist\.$/,
    ],
    [{ requests: { [named("fpga")]: 1 } }, /^It asks for DeviceClass fpga, which does not exist\.$/],
    [fromTemplates("none"), /^ResourceClaimTemplate none does not exist in namespace default\.$/],
    [sharing("none"), /^ResourceClaim none does not exist in namespace default\.$/],
    [
      claiming({ selectors: cel("device.driver ==") }),
      /^Its claim c has a selector in request gpu that is not valid: ./,
    ],
    [
      claiming({ selectors: cel('device.attributes["example.com"].colour == 1') }),
      /selector fails with ".*colour/,
    ],
    [claiming({ selectors: H100, count: 2 }), /request gpu .*its selector rules some out/],
  ])("says why %j can never fit", async ([role, message]) => {
    const { app } = await cluster();
    expect(await fitOf(app, role)).toMatchObject({ fits: "never", message: expect.stringMatching(message) });
  });

  test.for<[object, string]>([
    [{ resourceClaims: [{ name: "c" }] }, "needs a spec"],
    [
      { resourceClaims: [{ name: "c", spec: specOf({ name: "r" }) }] },
      "needs one of exactly and firstAvailable",
    ],
    [claiming({ count: 33 }), "count"],
    [claiming({ capacity: { requests: { memory: "1GB" } } }), "must be a quantity"],
    [
      {
        resourceClaims: [0, 1].map(
          (n) =>
            claiming(
              { selectors: cel(...Array.from({ length: 40 }, (_, i) => `${n} < ${i}`)) },
              { name: `c${n}` },
            ).resourceClaims[0],
        ),
      },
      "64 different",
    ],
  ])("refuses a claim that is not well formed (%#)", async ([role, detail]) => {
    const reply = await post((await cluster()).app, "capacity/query", role);
    expect([reply.statusCode, reply.json().detail]).toEqual([400, expect.stringContaining(detail)]);
  });
});

describe("a hold", () => {
  test("keeps the very devices that its claims select", async () => {
    const { app } = await cluster();
    const held = await post(app, "holds", { ...claiming({ selectors: H100 }), count: 2 }, { ttl: "10m" });
    expect(held.json()).toMatchObject({ nodes: ["a", "b"], remaining: { [GPU]: "2" } });
    expect(await fitOf(app, claiming({ selectors: H100 }))).toMatchObject({ fits: "later", most: 0 });
    expect(await fitOf(app, claiming({}))).toMatchObject({ fits: "now", most: 6 });
  });

  test("has a shared claim's devices once, and they count against what may be held", async () => {
    const { app } = await cluster({ holds: { mostHeld: { [GPU]: 3 } } });
    const hold = async (name) =>
      (
        await post(
          app,
          "holds",
          { ...claiming({ count: 2 }, { resourceClaimName: name }), count: 3 },
          { ttl: "10m" },
        )
      ).json();
    expect(await hold("first")).toMatchObject({ remaining: { [GPU]: "2", pods: "3" } });
    expect((await hold("second")).detail).toContain(`may hold at most 3 of ${GPU}`);
  });
});

test("-f takes templates and claims from any of the files, and else from the cluster", async () => {
  const server = await (await cluster()).listen();
  const folder = scratchFolder();
  const run = async (command, ...files) => {
    const paths = files.map((objects, i) =>
      folder.write(`${i}.yaml`, objects.map((some) => stringify(some)).join("---\n")),
    );
    const flags = [...paths.flatMap((path) => ["-f", path]), "-n", "default", "--json", `--server=${server}`];
    return JSON.parse(await berth(command, ...flags));
  };
  const most = async (...files) => (await run("capacity", ...files)).shapes[0].most;
  const asking = (spec) => job("train", 2, { gpus: 0, spec });
  const triple = claimTemplate("pair", { requests: [request({ count: 3 })] });
  expect(await most([asking(fromTemplates("pair"))])).toBe(4);
  expect(await most([triple, asking(fromTemplates("pair"))])).toBe(2);
  expect(await most([asking(fromTemplates("pair"))], [triple])).toBe(2);
  await expect(most([{ ...triple, spec: {} }, asking(fromTemplates("pair"))])).rejects.toThrow(
    "ResourceClaimTemplate pair has no spec.spec",
  );
  expect(await run("hold", [resourceClaim("one"), asking(sharing("one"))])).toMatchObject({
    remaining: { [GPU]: "1" },
  });
});
