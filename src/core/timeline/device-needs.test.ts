import { describe, expect, test, vi } from "vitest";
import { claimFor, devicesIn, withClaims, withInventory } from "../../sim/devices.ts";
import { nodeOf, roleOf } from "../../sim/job.ts";
import { Random } from "../../sim/random.ts";
import { placeholder } from "../model/specs.ts";
import { makeOwner } from "./booking.ts";
import { NodeStock } from "./node-stock.ts";
import { Timeline } from "./timeline.ts";

const GPU = "example.com/gpu";
const LAYOUT = { levels: [], scope: [] };
const roleFor = (request) =>
  withClaims(roleOf({}), claimFor("gpu", [{ name: "gpu", class: GPU, count: 1, ...request }]));
const nodeWith = (name, count, traitsOf) =>
  withInventory(nodeOf(name, {}), { devices: devicesIn(name, GPU, count, traitsOf) });

test("reckoning the room for a request agrees with allocating it again and again", () => {
  const random = new Random(1);
  const rooms = new Set();
  for (let trial = 0; trial < 500; trial++) {
    const timeline = new Timeline(LAYOUT);
    const capacity = { memory: { value: 16 }, cores: { value: 8, default: random.int(0, 2) } };
    const shareable = random.chance(0.8);
    timeline.setNode(
      "n",
      nodeWith("n", random.int(1, 4), () => ({ shareable, capacity })),
    );
    const node = timeline.graph.node("n");
    const free = random.int(1, 16) / 4;
    const stock = new NodeStock(node, { meets: () => true, free: () => free });
    const newOffer = () => {
      const role = roleFor({ count: random.int(1, 2), capacity: { memory: random.int(1, 12) } });
      return timeline.graph.deviceNeeds(role).offer(node);
    };
    const serve = (offer) => {
      const found = stock.allocate(offer);
      if (typeof found !== "string") stock.take({}, found, 1);
      return typeof found !== "string";
    };
    for (let pods = random.int(0, 3); pods > 0; pods--) serve(newOffer());
    const offer = newOffer();
    const reckoned = stock.reckon(offer);
    if (reckoned === undefined) continue;
    let served = 0;
    while (serve(offer)) served++;
    expect(reckoned, `trial ${trial}`).toBe(served);
    rooms.add(served);
  }
  expect(rooms.size).toBeGreaterThan(8);
});

test("nodes share an answer only if the role cannot tell their devices apart", () => {
  const timeline = new Timeline(LAYOUT);
  const device = (memory, model, rest?) => () => ({
    shareable: true,
    capacity: { memory: { value: memory } },
    attributes: { "example.com/model": model },
    ...rest,
  });
  const taints = [{ key: "hot", value: "", effect: "NoSchedule" }];
  const kinds = [device(8, "a"), device(8, "b"), device(4, "a"), device(8, "a", { taints })];
  for (const [i, traits] of kinds.entries()) timeline.setNode(`n${i}`, nodeWith(`n${i}`, 1, traits));
  const roomsFor = (request) => {
    const role = { ...roleFor({ capacity: { memory: 2 }, ...request }), requests: { pods: 1 } };
    return timeline.graph.nodes.map((node) => timeline.present.census(role).on(node));
  };
  expect(roomsFor({})).toEqual([4, 4, 2, 0]);
  expect(roomsFor({ selectors: ['device.attributes["example.com"].model == "a"'] })).toEqual([4, 0, 2, 0]);
  timeline.setNode("n0", nodeWith("n0", 1, device(4, "b")));
  expect(roomsFor({})).toEqual([2, 4, 2, 0]);
});

describe("what a claim can cost", () => {
  const UUID = 'device.attributes["example.com"].uuid';
  const clusterOf = (count) => {
    const timeline = new Timeline(LAYOUT);
    for (let n = 0; n < count; n++) {
      const traits = (i) => ({ attributes: { "example.com/uuid": `GPU-${n}-${i}`, "example.com/index": i } });
      timeline.setNode(`n${n}`, nodeWith(`n${n}`, 8, traits));
    }
    return timeline;
  };
  const causesFor = (timeline, role) => [...timeline.present.census(role).refusals()().keys()];
  const SPENT = [expect.stringContaining("its pod's selectors take more than 200 steps a device")];

  test("a costly selector is given up, and the nodes that it has passed stay open", () => {
    const selectors = [`cel.bind(x, ${UUID} + "${"a".repeat(7000)}", x.contains(x))`];
    const [timeline, role] = [clusterOf(20), roleFor({ selectors })];
    expect(causesFor(timeline, role)).toEqual(SPENT);
    const [first] = timeline.present.census(role).nodes();
    const [offer] = timeline.graph.deviceNeeds(role).offer(first).claims[0].requests[0];
    expect(offer.candidates).toHaveLength(8);
    expect(causesFor(clusterOf(1), role)).toEqual([]);
  });

  test("a pod's selectors have one allowance between them", () => {
    const selectors = Array.from({ length: 32 }, (_, i) => `size(lists.range(500000)) > ${i}`);
    expect(causesFor(clusterOf(1), roleFor({ selectors }))).toEqual(SPENT);
  });

  test("busy nodes that a role cannot tell apart are searched once", () => {
    const timeline = clusterOf(100);
    const owner = makeOwner({ priority: 0, sequence: 0, evictable: false, preemptible: false });
    const times = { start: 0, end: 1, assumed: false, leaving: false };
    for (const node of timeline.graph.nodes) {
      const devices = [
        { id: `example.com/${node.name}/gpu-${node.slot % 2}`, request: "gpu", class: GPU, part: 1 },
      ];
      const pod = placeholder("default", {}, roleFor({}));
      timeline.book({ kind: "allocation", pod, node, owner, devices: [{ claim: "gpu", devices }], ...times });
    }
    const room = vi.spyOn(NodeStock.prototype, "room");
    const census = timeline.present.census(roleFor({ selectors: [`!${UUID}.endsWith("-0")`] }));
    expect(timeline.graph.nodes.slice(0, 4).map((node) => census.on(node))).toEqual([7, 6, 7, 6]);
    expect(room).toHaveBeenCalledTimes(2);
    room.mockRestore();
  });
});
