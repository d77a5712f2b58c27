import { describe, expect, test } from "vitest";
import { job, pod, type Shape } from "../../../test/support/manifests.ts";
import { HOUR, MINUTE, SECOND } from "../../core/base/duration.ts";
import { asOwner, ownedBy, translated } from "../objects.fixture.ts";

const KUEUE_LIMIT = "kueue.x-k8s.io/max-exec-time-seconds";

const read = (shape: Shape) => translated(pod("pod", shape));

describe("a bad value holds the group, with a message that names the mark and the value", () => {
  const BAD_VALUES = {
    "berth.dev/group": ["", "two words", "a/b"],
    "berth.dev/group-size": ["abc", "0", "-1", "100001", "2.5", "1e3", "0x10", "", "1,000"],
    "berth.dev/time-limit": ["soon", "90", "0s", "-5m", "30m1h", "1:30:00", "99999d", ""],
    "berth.dev/min-time": ["90", "0s"],
    "berth.dev/notice": ["soon", "0s"],
    "berth.dev/after": ["", "a,", "a b", "afterok:a", "ok:", ":a", "ok:a:b", "other/a"],
    "berth.dev/not-before": [
      "tomorrow",
      "2027-01-15",
      "2027-01-15T09:30:00",
      "2027-02-30T09:30:00Z",
      "1800000000",
    ],
    "berth.dev/gang": ["yes", "1", ""],
    "berth.dev/autostart": ["now"],
    "kai.scheduler/topology-required-placement": ["a b"],
    "berth.dev/preemptible": ["yes", "1", ""],
    "berth.dev/required-topology": ["", "rack=a", "zone, rack"],
    "berth.dev/preferred-topology": ["/rack"],
    "berth.dev/group-resources": [
      "",
      "matlab",
      "matlab=0",
      "matlab=1.5",
      "a=1,a=2",
      "a=1,",
      "berth.dev/a=1",
      "a=9999999999",
    ],
    "berth.dev/require-vendor": [""],
    "berth.dev/hold": ["", "h 1"],
    "berth.dev/requeue-on-exit": ["", "0", "256", "75;76", "75,"],
    "berth.dev/bad-node-on-exit": ["seventy"],
    [KUEUE_LIMIT]: ["1h", "0"],
  };
  const cases = Object.entries(BAD_VALUES).flatMap(([mark, values]) =>
    values.map((value) => [mark, value] as const),
  );

  test.for(cases)("%s: %j", ([mark, value]) => {
    expect(read({ group: "g", size: 2, annotations: { [mark]: value } }).gate).toEqual({
      reason: "InvalidGroup",
      message: expect.stringContaining(`${mark} is "${value}", but must be `),
      moreNodesHelp: false,
    });
  });

  test("a size without a group, whose pods would otherwise start one by one", () => {
    expect(read({ size: 4 }).gate?.message).toBe(
      'berth.dev/group-size is "4", but berth.dev/group is not set.',
    );
  });

  test("an owner of over 100,000 pods", () => {
    const huge = job("huge", 100_001);
    expect(translated(ownedBy(huge, pod("pod", { group: "g" })), asOwner(huge)).gate?.message).toContain(
      'The size of huge is "100001"',
    );
  });
});

test.for([
  ["berth.dev/gruop", "berth.dev/group"],
  ["berth.io/group", "berth.dev/group"],
  ["berth.dev/groupSize", "berth.dev/group-size"],
  ["berth.dev/time_limits", "berth.dev/time-limit"],
  ["berth.dev/require-topology", undefined],
  ["berth.dev/role", undefined],
  ["berth.dev/status", undefined],
  ["berth.dev/autostarted", undefined],
  ["sandbox.berth.dev/group", undefined],
] as const)("%s is taken for a slip for %s", ([written, meant]) => {
  expect(read({ annotations: { [written]: "2" } }).gate?.message).toBe(
    meant && `${written} is not one of Berth's marks. Did you mean ${meant}?`,
  );
});

describe("a mark that Berth does not know", () => {
  test.for(["berth.dev/colour", "berth.dev/colour", "berth.dev/queue-name"])(
    "%s is named, and holds nothing",
    (name) => {
      expect(read({ annotations: { [name]: "x" } })).toMatchObject({
        gate: undefined,
        warning: `Berth does not know the mark ${name}, and ignores it.`,
      });
    },
  );

  test("is found on an owner and among labels too", () => {
    const owner = { ...job("train", 2), metadata: { name: "train", labels: { "berth.dev/zebra": "1" } } };
    const member = ownedBy(owner, pod("pod", { labels: { "berth.dev/colour": "red" } }));
    expect(translated(member, asOwner(owner)).warning).toBe(
      "Berth does not know the marks berth.dev/colour, berth.dev/zebra, and ignores them.",
    );
  });

  test("is not said to be ignored where it holds the pod as a slip", () => {
    expect(read({ labels: { "berth.dev/gruop": "g" } }).warning).toBeUndefined();
  });

  test.for([
    ...["status", "fence", "backend", "attr-region", "leases", "assigned-role", "hub-job", "interrupted"],
    ...["role", "release", "hook", "probe-image", "require-vendor"],
  ])("is not berth.dev/%s", (word) => {
    const requests = { "berth.dev/matlab": "1" };
    const spec = { containers: [{ name: "main", resources: { requests } }] };
    const annotations = { [`berth.dev/${word}`]: "x", "berth.dev/group-resources": "ansys=1" };
    expect(read({ annotations, spec, runFor: "1s" })).toMatchObject({ gate: undefined, warning: undefined });
  });
});

describe("good marks", () => {
  test.for<[string, Shape, object]>([
    [
      "with none, a pod is a gang of one that may preempt",
      {},
      { marks: { group: undefined, preempts: true } },
    ],
    ["the size can be 100,000", { group: "g", size: 100_000 }, { marks: { size: { pods: 100_000 } } }],
    [
      "the size can be a label",
      { group: "g", labels: { "berth.dev/group-size": "3" } },
      { marks: { size: { pods: 3 } } },
    ],
    ["space around a value is ignored", { group: "g", size: " 3\n" }, { marks: { size: { pods: 3 } } }],
    ["a time limit is a duration", { limit: "1h30m" }, { timeLimitMs: HOUR + 30 * MINUTE }],
    ["Kueue's is in seconds", { labels: { [KUEUE_LIMIT]: "90" } }, { timeLimitMs: 90 * SECOND }],
    [
      "Berth's own goes before Kueue's",
      { limit: "5m", labels: { [KUEUE_LIMIT]: "90" } },
      { timeLimitMs: 5 * MINUTE },
    ],
    ["a deadline alone is the pod's own", { spec: { activeDeadlineSeconds: 60 } }, { ownLimit: true }],
    ["a gang's limit is not", { limit: "5m" }, { ownLimit: false }],
    ["a hold is claimed by its id", { labels: { "berth.dev/hold": "h-1" } }, { marks: { hold: "h-1" } }],
    ["a slip is mended by adding the mark", { limit: "5m", labels: { "berth.dev/timelimit": "5m" } }, {}],
    ["a sooner deadline wins", { limit: "5m", spec: { activeDeadlineSeconds: 60 } }, { timeLimitMs: MINUTE }],
    [
      "a later one does not",
      { limit: "5m", spec: { activeDeadlineSeconds: 600 } },
      { timeLimitMs: 5 * MINUTE },
    ],
    [
      "true may have a capital",
      { annotations: { "berth.dev/preemptible": "True" } },
      { marks: { preemptible: true } },
    ],
    ["a pod may decline to preempt", { spec: { preemptionPolicy: "Never" } }, { marks: { preempts: false } }],
    [
      "a topology is a node label's key",
      {
        annotations: {
          "berth.dev/required-topology": "example.com/zone",
          "berth.dev/preferred-topology": "rack",
        },
      },
      { marks: { topology: { required: "example.com/zone", preferred: "rack" } } },
    ],
  ])("%s", ([, shape, wanted]) => expect(read(shape)).toMatchObject({ gate: undefined, ...wanted }));

  test("are taken from the owner, unless the pod has its own", () => {
    const annotations = { "berth.dev/group": "from-job", "berth.dev/time-limit": "1h" };
    const owner = { ...job("train", 2), metadata: { name: "train", annotations } };
    expect(translated(ownedBy(owner, pod("pod", { limit: "1m" })), asOwner(owner))).toMatchObject({
      marks: { group: "from-job" },
      timeLimitMs: MINUTE,
    });
  });
});

test("a pod that claims a DRA device waits, and is not run without it", () => {
  expect(read({ spec: { resourceClaims: [{ name: "gpu", resourceClaimName: "a100" }] } }).gate).toMatchObject(
    {
      reason: "DevicesNotReady",
      message: "ResourceClaim a100 does not exist.",
    },
  );
});
