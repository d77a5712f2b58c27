import { ZONE, ZONES } from "./nodes.ts";
import {
  addClaim,
  addClass,
  addVolume,
  claimSpec,
  csi,
  type Fields,
  mountClaim,
  nodeAffinity,
  STORAGE,
  zonalTopologies,
} from "./storage.ts";
import type { PodDraft, Rule, Rules, World } from "./world.ts";

const NO_VOLUME = /didn't find available persistent volumes/;
const BY_HAND = "kubernetes.io/no-provisioner";
const AVAILABLE = { status: { phase: "Available" } };

function claim(
  pod: PodDraft,
  world: World,
  storageClassName: string,
  { metadata, spec }: Fields = {},
): string {
  const name = addClaim(world, pod.metadata.namespace, { metadata, spec: { storageClassName, ...spec } });
  mountClaim(pod, world, name);
  return name;
}

/** Sizes differ by `rank`, since kube-scheduler breaks a tie at random, and that decides what is left. */
function offer(
  world: World,
  storageClassName: string,
  rank: number,
  { metadata, spec }: Fields = {},
): Fields {
  const capacity = { storage: `${1024 * world.int(1, 4) + rank}Mi` };
  return { metadata, spec: { storageClassName, capacity, ...csi(world), ...nodeAffinity(world), ...spec } };
}

/** One claim and a few volumes, which differ in what `draw` gives them. */
function matching(draw: (world: World, side: "claim" | "volume") => Fields): Rule {
  return {
    refusal: NO_VOLUME,
    apply(pod, world) {
      const className = addClass(world, BY_HAND);
      claim(pod, world, className, draw(world, "claim"));
      for (let i = 0; i < 3; i++)
        addVolume(world, offer(world, className, i, draw(world, "volume")), AVAILABLE);
    },
  };
}

const MODES = ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany"];

export const OPEN_CLAIM_RULES: Rules = {
  "existing volume, size": matching((world, side) =>
    side === "claim" ? { spec: claimSpec(`${world.int(1, 4)}Gi`) } : {},
  ),
  "existing volume, class": matching((world, side) => {
    const annotations = { "volume.beta.kubernetes.io/storage-class": "other" };
    return side === "volume" && world.chance(0.5) ? { metadata: { annotations } } : {};
  }),
  "existing volume, access modes": matching((world, side) => ({
    spec: { accessModes: world.some(MODES, 1, side === "claim" ? 2 : 3) },
  })),
  "existing volume, volume mode and attributes": matching((world) => ({
    spec: { volumeMode: world.maybe(0.3, "Block"), volumeAttributesClassName: world.maybe(0.3, "gold") },
  })),
  "existing volume, selector": matching((world, side) => {
    const labels = { tier: world.pick(["fast", "slow"]) };
    return side === "claim" ? { spec: { selector: { matchLabels: labels } } } : { metadata: { labels } };
  }),
  "existing volume, not available": {
    refusal: NO_VOLUME,
    apply(pod, world) {
      const className = addClass(world, BY_HAND);
      claim(pod, world, className);
      const states = [AVAILABLE, { ...AVAILABLE, terminating: true }, { status: { phase: "Released" } }, {}];
      for (let i = 0; i < 3; i++) addVolume(world, offer(world, className, i), world.pick(states));
    },
  },
  "existing volume, kept for a claim": {
    refusal: NO_VOLUME,
    apply(pod, world) {
      const className = addClass(
        world,
        world.pick([BY_HAND, BY_HAND, "free.example.com"]),
        zonalTopologies(world),
      );
      const own = { namespace: pod.metadata.namespace, name: claim(pod, world, className) };
      const claimRef = world.pick([own, own, { ...own, uid: "earlier" }, { ...own, name: "another" }]);
      const spec = { claimRef, accessModes: [world.pick(MODES)] };
      addVolume(world, offer(world, className, 0, { spec }), AVAILABLE);
      addVolume(world, offer(world, className, 1), AVAILABLE);
    },
  },
  "existing volume, several claims": {
    refusal: NO_VOLUME,
    apply(pod, world) {
      const className = addClass(world, BY_HAND);
      world.times(2, 3, () => claim(pod, world, className, { spec: claimSpec(`${world.int(1, 3)}Gi`) }));
      for (let i = 0; i < 7; i++) addVolume(world, offer(world, className, i), AVAILABLE);
    },
  },
  "provisioning, allowed topologies": {
    refusal: NO_VOLUME,
    apply(pod, world) {
      const className = addClass(world, "free.example.com", zonalTopologies(world));
      claim(pod, world, className);
      if (world.chance(0.5)) addVolume(world, offer(world, className, 0), AVAILABLE);
    },
  },
  "provisioning, node already selected": {
    refusal: NO_VOLUME,
    apply(pod, world) {
      const className = addClass(world, "free.example.com", world.maybe(0.3, zonalTopologies(world)));
      const annotations = { "volume.kubernetes.io/selected-node": world.pick(world.nodes) };
      claim(pod, world, className, { metadata: { annotations } });
      addVolume(world, offer(world, className, 0), AVAILABLE);
    },
  },
  "provisioning, storage capacity": {
    refusal: /enough free storage/,
    apply(pod, world) {
      const driver = `${world.name("driver")}.example.com`;
      world.add(`${STORAGE}/csidrivers`, {
        metadata: { name: driver },
        spec: { storageCapacity: world.chance(0.8) },
      });
      const storageClassName = addClass(world, driver);
      const size = () => `${world.int(1, 4)}Gi`;
      claim(pod, world, storageClassName, { spec: claimSpec(size()) });
      for (const zone of ZONES) {
        world.add(`${STORAGE}/namespaces/default/csistoragecapacities`, {
          metadata: { name: world.name("capacity") },
          storageClassName,
          nodeTopology: world.chance(0.8) ? { matchLabels: { [ZONE]: zone } } : world.pick([undefined, {}]),
          capacity: world.maybe(0.9, size()),
          maximumVolumeSize: world.maybe(0.4, size()),
        });
      }
    },
  },
};
