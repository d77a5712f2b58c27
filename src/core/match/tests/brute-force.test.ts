import { expect, test } from "vitest";
import { Random } from "../../../sim/random.ts";
import { anyPlacement, type Case, type Member, works } from "./brute-force.fixture.ts";
import { match } from "./cases.fixture.ts";

const SEEDS = Number(process.env.BERTH_MATCHER_SEEDS ?? 2000);
const APPS = ["a", "b", "c"];

/** @param odds of each rule about other pods, for each role */
function randomCase(random: Random, odds: number, most: { machines: number; members: number }): Case {
  const times = (least, most, make) => Array.from({ length: random.int(least, most) }, (_, i) => make(i));
  const maybe = (chance, make) => (random.chance(chance) ? make() : undefined);
  const term = () => ({ app: random.pick(APPS), key: random.pick(["name", "zone"] as const) });
  const machines = times(2, most.machines, (i) => ({
    name: `n${i}`,
    zone: maybe(0.9, () => random.pick(["east", "west"])),
    cpu: random.int(4, 10),
    memory: random.int(4, 10),
    attachLimit: maybe(0.3, () => 1),
  }));
  const someMachines = () => times(1, 3, () => random.pick(machines).name);
  const role = (): Member => ({
    app: random.pick(APPS),
    cpu: random.int(1, 5),
    memory: random.int(0, 5),
    only: maybe(0.3, someMachines),
    port: maybe(odds, () => true),
    near: maybe(2 * odds, term),
    apart: maybe(odds, term),
    spread: maybe(odds, () => ({ ...term(), maxSkew: random.int(1, 2) })),
  });
  const roles = times(1, 4, role);
  const members = times(2, most.members, () => ({
    ...random.pick(roles),
    ...maybe(odds, () => ({ app: random.pick(APPS) })),
    disk: maybe(odds, () => random.pick(["x", "y"])),
    sole: maybe(odds / 2, () => random.pick(["s", "t"])),
    volumes: maybe(odds, () => someMachines().map((name) => `${name}/${random.int(1, 2)}`)),
  }));
  const residents = times(0, 2, (i) => {
    const { app, port, apart } = role();
    return [
      { app, port, apart, cpu: 1, memory: 1, disk: maybe(i ? 0 : odds, () => "x") },
      random.pick(machines),
    ];
  });
  return { machines, residents, members, oneZone: random.chance(0.15) };
}

test.each([
  ["with no rules about other pods", 0, { machines: 4, members: 8 }],
  ["with rules about other pods and volumes", 0.15, { machines: 4, members: 5 }],
])(
  "the matcher finds a placement just when brute force does, %s",
  (_, odds, most) => {
    let fits = 0;
    for (let seed = 1; seed <= SEEDS; seed++) {
      const random = new Random(seed);
      const some = randomCase(random, odds, most);
      const { kind, seats } = match(some, random.pick(["pack", "spread"]));
      const verdict =
        kind === "fit" ? works(some, seats) || "a wrong placement" : kind === "undecided" && kind;
      if (verdict !== anyPlacement(some)) expect.fail(`seed ${seed}: ${verdict} for ${JSON.stringify(some)}`);
      if (verdict) fits++;
    }
    expect(fits / SEEDS).toBeGreaterThan(0.25);
    expect(fits / SEEDS).toBeLessThan(0.75);
  },
  600_000,
);

/** Most of its pods are in slices, of which the first may have a pod running already. */
function slicedCase(random: Random, odds: number, most: { machines: number; members: number }): Case {
  const some = randomCase(random, odds, most);
  for (const machine of some.machines)
    machine.rack = random.chance(0.9) ? `${machine.zone}-${random.int(1, 2)}` : undefined;
  const size = random.int(1, 3);
  const flat = [{ key: random.pick(["name", "rack", "zone"] as const), size }];
  const slices = random.chance(0.3)
    ? ([
        { key: "zone", size: 2 * size },
        { key: "rack", size },
      ] as Case["slices"])
    : flat;
  const [resident] = some.residents;
  let next = 0;
  if (resident && slices.every(({ key }) => resident[1][key]) && random.chance(0.5))
    resident[0].index = next++;
  const alike = random.chance(0.4);
  const members = some.members.map((member) => ({
    ...(alike ? { ...some.members[0], volumes: member.volumes } : member),
    index: random.chance(0.9) ? next++ : undefined,
  }));
  return { ...some, members, slices, preferred: random.pick([undefined, undefined, "rack", "zone"]) };
}

test.each([
  ["with no rules about other pods", 0, { machines: 5, members: 7 }],
  ["with rules about other pods and volumes", 0.1, { machines: 4, members: 5 }],
])(
  "a gang with slices is placed just when brute force can place it, %s",
  (_, odds, most) => {
    let fits = 0;
    for (let seed = 1; seed <= SEEDS; seed++) {
      const random = new Random(seed);
      const some = slicedCase(random, odds, most);
      const levels = random.pick([[], ["zone", "rack"]]);
      const { kind, seats, matcher, demand } = match(some, random.pick(["pack", "spread"]), levels);
      const verdict =
        kind === "fit" ? works(some, seats) || "a wrong placement" : kind === "undecided" && kind;
      if (verdict !== anyPlacement(some)) expect.fail(`seed ${seed}: ${verdict} for ${JSON.stringify(some)}`);
      if (verdict && !matcher.earliest(demand, 0, 0))
        expect.fail(`seed ${seed}: the sweep passes over a placement`);
      if (verdict) fits++;
    }
    expect(fits / SEEDS).toBeGreaterThan(0.2);
    expect(fits / SEEDS).toBeLessThan(0.75);
  },
  600_000,
);
