import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { scratchFolder } from "../kube/client/loopback.fixture.ts";
import { type Config, loadConfig } from "./config.ts";

const EXAMPLE = readFileSync(new URL("../../examples/fluence-resources.yaml", import.meta.url), "utf8");
const WRAPPED = stringify({ kind: "ConfigMap", data: { "resources.yaml": EXAMPLE } });

async function poolsIn(resources: string): Promise<Config["pools"]> {
  const { write } = scratchFolder();
  write("resources.yaml", resources);
  return (await loadConfig(write("berth.yaml", "fluence: {resources: resources.yaml}"))).pools;
}

test.for([
  ["as it is", EXAMPLE],
  ["as Windows saves it", `\uFEFF${EXAMPLE.replaceAll("\n", "\r\n")}`],
  ["inside its ConfigMap", WRAPPED],
  ["beside other objects", `${WRAPPED}---\n${stringify({ kind: "DaemonSet", spec: {} })}`],
])("Fluence's resources.yaml, %s, gives a pool for each level of a device", async ([, text]) => {
  expect(await poolsIn(text!)).toMatchObject([
    { name: "ibm_torino.qdevice", type: "qdevice", capacity: 1 },
    { name: "ibm_torino", type: "qpu", capacity: 2 },
    { name: "ibm_torino.qubit", type: "qubit", capacity: 133, attributes: { vendor: "ibm" } },
    { name: "emerald.qdevice", type: "qdevice", capacity: 1 },
    { name: "emerald", type: "qpu", capacity: 1, attributes: { "cost-per-task": "0.30" } },
  ]);
});

test.for<[string, string, RegExp]>([
  ["a count that is not whole", "{type: qpu, count: 1.5}", /resources.0.count: must be a whole number/],
  ["attributes that are not defined", "{type: qpu, attributes: heron}", /"heron".*no such key/],
  ["a resource that belongs to a node", "{type: qpu, parent: node-1}", /resources.0.parent: must be cluster/],
  ["two devices of one name", "{type: qpu, name: a}, {type: qpu, name: a}", /another pool is called a/],
])("it is refused for %s", async ([, resources, cause]) => {
  await expect(poolsIn(`resources: [${resources}]`)).rejects.toThrow(cause);
});
