import type { StatedShape } from "../../kube/pods/shape.ts";
import type { Document } from "../records.ts";

const NODE = { cpu: 64, memory: 512 };
const ONE_POD: StatedShape[] = [{ name: "one", roles: [{ count: 1, requests: { cpu: "1" } }] }];

function times<T>(length: number, make: (i: number) => T): T[] {
  return Array.from({ length }, (_, i) => make(i));
}

function idle(count: number, more: object = {}) {
  return [{ count, capacity: NODE, bookings: [], ...more }];
}

function busy(count: number) {
  return idle(count, { bookings: times(count, (node) => ({ node, requests: { cpu: 64 }, end: node + 1 })) });
}

/** No two of them ask for the same. */
function line(pods: number) {
  return times(256, (i) => ({ pods, requests: { cpu: 33 + i / 1000 } }));
}

interface Case {
  readonly berth: Document;
  readonly shapes: readonly StatedShape[];
}

/** The states and shapes, all within the limits on size, that were found to cost one decision the most. */
export const WORST_CASES: Readonly<Record<string, () => Case>> = {
  "20,000 nodes with 20,000 taints": () => ({
    berth: {
      nodes: idle(20_000, { taints: times(20_000, (i) => ({ key: `k${i}`, effect: "PreferNoSchedule" })) }),
    },
    shapes: ONE_POD,
  }),
  "20,000 bookings on one node": () => ({
    berth: {
      nodes: idle(1, {
        bookings: times(20_000, (i) => ({ requests: { cpu: 1 }, start: 20_000 - i, end: 50_000 - i })),
      }),
    },
    shapes: ONE_POD,
  }),
  "a line of 256 jobs of 100,000 pods": () => ({
    berth: { nodes: idle(20_000), waiting: line(100_000) },
    shapes: ONE_POD,
  }),
  "a line of 256 jobs for 15,000 busy nodes": () => ({
    berth: { nodes: busy(15_000), waiting: line(300) },
    shapes: ONE_POD,
  }),
  "a line that fits none of 64 flavors": () => ({
    berth: { nodes: times(64, (i) => idle(300, { flavor: `f${i}` })).flat(), waiting: line(301) },
    shapes: ONE_POD,
  }),
  "32 roles on 20,000 nodes": () => ({
    berth: { nodes: idle(20_000) },
    shapes: [
      {
        name: "mixed",
        roles: times(32, (i) => ({
          count: 312,
          requests: { cpu: `${17 + (i % 23)}`, memory: `${260 - 7 * i}` },
        })),
      },
    ],
  }),
  "32 shapes that fit in no rack of 20,000 nodes": () => ({
    berth: { nodes: idle(20_000) },
    shapes: times(32, (i) => ({
      name: `${i}`,
      roles: times(3, (j) => ({ count: 500, requests: { cpu: `${33 + j}`, memory: `${i + 1}` } })),
      requiredTopology: "rack",
    })),
  }),
  "10,000 pods in slices on 5,000 racks": () => ({
    berth: { nodes: times(5000, (i) => idle(4, { labels: { rack: `r${i}`, row: `w${i >> 5}` } })).flat() },
    shapes: [
      {
        name: "sliced",
        roles: times(8, (i) => ({
          count: 1248,
          requests: { cpu: `${33 + i}` },
          slices: [
            { topology: "row", size: 96 },
            { topology: "rack", size: 3 },
          ],
        })),
      },
    ],
  }),
};

/** As large as real ones get. The limits must leave its answer alone. */
export function largeCluster(): Case {
  const waiting = times(256, (i) => ({ pods: 1 + (i % 16), requests: { cpu: 8 * (1 + (i % 8)) } }));
  const roles = [
    { count: 1, requests: { cpu: "2" } },
    { count: 512, requests: { cpu: "64" } },
  ];
  return { berth: { nodes: busy(5000), waiting }, shapes: [{ name: "train", roles }] };
}
