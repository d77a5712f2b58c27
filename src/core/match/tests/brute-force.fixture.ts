// Small gangs in plain data, and an oracle that tries every placement in every order. It imports nothing.

export interface Machine {
  name: string;
  zone?: string;
  rack?: string;
  cpu: number;
  memory: number;
  attachLimit?: number;
}

export interface Term {
  app: string;
  key: "name" | "zone";
}

export interface Member {
  app: string;
  cpu: number;
  memory: number;
  /** The machines that it may use, if not all. */
  only?: string[];
  port?: boolean;
  near?: Term;
  apart?: Term;
  spread?: Term & { maxSkew: number };
  /** A bound ReadWriteOnce claim. */
  disk?: string;
  /** A ReadWriteOncePod claim. */
  sole?: string;
  /** For a claim of its own, the volumes that would do. Each is on one machine, and named `machine/number`. */
  volumes?: string[];
  /** Its place in the one sequence that is sliced. A resident that has one is of the same gang. */
  index?: number;
}

export type Seat = readonly [Member, Machine];

export interface Case {
  machines: Machine[];
  residents: Seat[];
  members: Member[];
  oneZone: boolean;
  slices?: { key: "name" | "rack" | "zone"; size: number }[];
  preferred?: string;
}

export function anyPlacement(some: Case, seats: Seat[] = []): boolean {
  const member = some.members[seats.length];
  if (!member) return works(some, seats);
  return some.machines.some((machine) => {
    const more = [...seats, [member, machine] as const];
    return hasRoom(some, more, machine) && keepSlices(some, more) && anyPlacement(some, more);
  });
}

export function works(some: Case, seats: Seat[]): boolean {
  const all = [...some.residents, ...seats];
  const zones = new Set(seats.map(([, { zone }]) => zone));
  return (
    seats.length === some.members.length &&
    !(some.oneZone && (zones.size > 1 || zones.has(undefined))) &&
    seats.every(
      (seat) =>
        hasRoom(some, seats, seat[1]) &&
        isContent(
          seat,
          all.filter((other) => other !== seat),
        ),
    ) &&
    keepSlices(some, seats) &&
    haveVolumes(seats, []) &&
    haveOrder(some, some.residents, seats)
  );
}

function hasRoom({ residents }: Case, seats: Seat[], machine: Machine): boolean {
  const here = [...residents, ...seats].filter(([, on]) => on === machine).map(([member]) => member);
  const total = (resource) => here.reduce((sum, member) => sum + member[resource], 0);
  return total("cpu") <= machine.cpu && total("memory") <= machine.memory;
}

const together = (key, a: Machine, b: Machine) => a[key] !== undefined && a[key] === b[key];

function keepSlices({ slices = [], residents }: Case, seats: Seat[]): boolean {
  return slices.every(({ key, size }) =>
    seats.every(
      ([{ index }, machine]) =>
        index === undefined ||
        [...residents, ...seats].every(
          ([other, on]) =>
            Math.floor(other.index / size) !== Math.floor(index / size) || together(key, on, machine),
        ),
    ),
  );
}

/** The rules that are judged once the whole gang is there. */
function isContent([member, machine]: Seat, others: Seat[]): boolean {
  const { only, port, near, apart, disk, sole, app } = member;
  const clashes = ([other, on]: Seat) =>
    (port && other.port && on === machine) ||
    (disk && other.disk === disk && on !== machine) ||
    (sole && other.sole === sole) ||
    (apart?.app === other.app && together(apart.key, on, machine)) ||
    (other.apart?.app === app && together(other.apart.key, on, machine));
  const disks = new Set([disk, ...others.map(([other, on]) => on === machine && other.disk)].filter(Boolean));
  return (
    (only?.includes(machine.name) ?? true) &&
    !others.some(clashes) &&
    (!disk || disks.size <= (machine.attachLimit ?? Infinity)) &&
    (!near ||
      near.app === app ||
      others.some(([other, on]) => other.app === near.app && together(near.key, on, machine)))
  );
}

function haveVolumes([seat, ...rest]: Seat[], taken: string[]): boolean {
  if (!seat) return true;
  const [{ volumes }, { name }] = seat;
  if (!volumes) return haveVolumes(rest, taken);
  return volumes.some(
    (volume) =>
      volume.startsWith(`${name}/`) && !taken.includes(volume) && haveVolumes(rest, [...taken, volume]),
  );
}

function haveOrder(some: Case, before: Seat[], left: Seat[]): boolean {
  return (
    left.length === 0 ||
    left.some(
      (seat) =>
        mayComeNext(some, seat, before) &&
        haveOrder(
          some,
          [...before, seat],
          left.filter((other) => other !== seat),
        ),
    )
  );
}

/** The rules that Kubernetes judges as each pod arrives: affinity to its own kind, and spread. */
function mayComeNext({ machines }: Case, [{ app, near, spread }, machine]: Seat, before: Seat[]): boolean {
  const beside = ({ app, key }: Term, place: Machine) =>
    before.filter(([other, on]) => other.app === app && together(key, on, place)).length;
  if (near?.app === app) {
    const first = machines.every((place) => beside(near, place) === 0);
    if (machine[near.key] === undefined || !(first || beside(near, machine) > 0)) return false;
  }
  if (!spread) return true;
  const least = Math.min(
    ...machines.filter((place) => place[spread.key]).map((place) => beside(spread, place)),
  );
  const own = spread.app === app ? 1 : 0;
  return machine[spread.key] !== undefined && beside(spread, machine) + own - least <= spread.maxSkew;
}
