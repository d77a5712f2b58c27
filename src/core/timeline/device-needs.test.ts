import { expect, test } from "vitest";
import { claimFor, devicesIn, withClaims, withInventory } from "../../sim/devices.ts";
import { nodeOf, roleOf } from "../../sim/job.ts";
import { Random } from "../../sim/random.ts";
import { NodeStock } from "./device-needs.ts";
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
