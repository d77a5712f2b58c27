import { readFileSync } from "node:fs";
import type { ResourceV1ResourceClaim, V1Container } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import {
  cel,
  claimTemplate,
  DEVICE_API,
  DRIVER,
  deviceClass,
  fromTemplates,
  gpus,
  RESOURCE_CLAIMS,
  request,
  resourceSlice,
} from "../support/devices.ts";
import { GPU, pod } from "../support/manifests.ts";
import { PODS, type Site } from "../support/site.ts";
import { waitFor } from "../support/wait-for.ts";
import { Driver } from "./driver.ts";
import type { Image } from "./image.ts";
import { BUSYBOX, logOf, NODE } from "./real-node.ts";

/** Prints the GPUs that it can write to, and waits. */
export const GPU_IMAGE: Image = {
  name: "berth.test/gpus:1",
  files: { [BUSYBOX]: readFileSync(BUSYBOX) },
  config: {
    Entrypoint: [
      BUSYBOX,
      "sh",
      "-c",
      `cd /dev; echo $(for it in gpu-*; do [ -c $it ] && : >$it && echo $it; done); exec ${BUSYBOX} sleep 1d`,
    ],
  },
};

const GPUS = gpus(4, (i) => ({ attributes: { model: { string: i === 1 ? "large" : "small" } } }));

function container(name: string, resources: V1Container["resources"]): V1Container {
  return { name, image: GPU_IMAGE.name, resources };
}

/** For a site whose node has `GPU_IMAGE` and devices. It shares another file's node, since starting one takes longer than this. */
export function testDevices(site: Site): void {
  const claims = async () =>
    (await site.client.get<{ items: ResourceV1ResourceClaim[] }>(RESOURCE_CLAIMS)).items;

  test("each container sees the devices that Berth chose for it, by a claim or by an extended resource", async () => {
    const driver = await Driver.start(
      site.client,
      GPUS.map(({ name }) => name),
    );
    await waitFor("the kubelet to register the driver", () => driver.registered);
    const selectors = cel(`device.attributes["${DRIVER}"].model == "large"`);
    const marks = { group: "devices", size: 2 };
    const common = { hostNetwork: true, terminationGracePeriodSeconds: 1 };
    const claiming = [container("claims", { claims: [{ name: "large" }] }), container("none", {})];
    const asking = [
      container("one", { limits: { [GPU]: "1" } }),
      container("two", { limits: { [GPU]: "2" } }),
    ];
    await site.create<object>(
      deviceClass("gpu", { extendedResourceName: GPU }),
      claimTemplate("large", { requests: [request({ selectors })] }),
      pod("devices-claim", {
        ...marks,
        spec: { ...common, ...fromTemplates("large"), containers: claiming },
      }),
      pod("devices-plain", { ...marks, spec: { ...common, containers: asking } }),
    );
    // A kubelet that has just started removes its node's slices.
    await waitFor("the slice to stay until the gang is bound", async () => {
      await site.client
        .get(`${DEVICE_API}/resourceslices/${NODE}`)
        .catch(() => site.create(resourceSlice(NODE, GPUS)));
      return (await site.nodesOf("devices")).length === 2;
    });

    const printed = async () => {
      const logs = (await site.pods("devices")).flatMap((it) =>
        it.spec!.containers.map(({ name }) => logOf(it, name)),
      );
      return Promise.all(logs);
    };
    const seen = await waitFor("every container to print its devices", printed, {
      until: (logs) => logs.every((log) => log.endsWith("\n")),
      timeoutMs: 60_000,
    });
    const results = (await claims()).flatMap(({ status }) => status?.allocation?.devices?.results ?? []);
    const chosenFor = (name: string) =>
      results.flatMap((it) => (it.request === name ? it.device : [])).sort();
    const [one, two] = [chosenFor("container-0-request-0"), chosenFor("container-1-request-0")];
    expect(seen.map((log) => log.match(/\S+/g) ?? [])).toEqual([["gpu-1"], [], one, two]);
    expect(one).toHaveLength(1);
    expect([...one, ...two].sort()).toEqual(["gpu-0", "gpu-2", "gpu-3"]);
    expect(driver.prepared.size).toBe(2);

    await site.client.delete(`${PODS}?labelSelector=berth.dev/group%3Ddevices`);
    await waitFor("the devices to be given back", claims, {
      until: (all) => driver.prepared.size === 0 && all.every(({ status }) => !status?.allocation),
    });
  });
}
