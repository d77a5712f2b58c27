import { OLD_ZONE, REGION, ZONE, ZONES } from "./nodes.ts";
import {
  addClaim,
  addClass,
  addVolume,
  attach,
  boundTo,
  claimSpec,
  csi,
  IN_TREE,
  LIMITED_DRIVER,
  mount,
  mountBound,
  mountClaim,
  nodeAffinity,
} from "./storage.ts";
import type { PodDraft, Rule, Rules, World } from "./world.ts";

const OUT_OF_REACH = /PersistentVolume's node affinity/;
const AT_LIMIT = /exceed max volume count/;
/** For volumes that two pods use. kube-scheduler would part the users of one that attaches to a single node. */
const MANY_NODES = { accessModes: ["ReadWriteOnce", "ReadWriteMany"] };

/** Half of the pods get a sound claim, and half the one that `spoil` makes. */
function claimState(refusal: RegExp, spoil: (world: World, namespace: string) => string): Rule {
  return {
    refusal,
    apply(pod, world) {
      if (world.chance(0.5)) mountBound(pod, world, { spec: csi(world) });
      else mountClaim(pod, world, spoil(world, pod.metadata.namespace));
    },
  };
}

const someVolume = (world: World): string => addVolume(world, { spec: csi(world) });

function inlineDisk(source: (world: World, id: string, readOnly: boolean) => object): Rule {
  return {
    refusal: /no available disk/,
    apply(pod, world) {
      const id = world.name("disk");
      const users = [pod, ...world.times(2, 3, () => world.resident())];
      for (const user of users) mount(user, world, source(world, id, world.chance(0.6)));
    },
  };
}

/** A resident that can name the same claims as the pod. */
function housemate({ metadata }: PodDraft, world: World): PodDraft {
  return world.pod({ nodeName: world.pick(world.nodes) }, undefined, metadata.namespace);
}

export const BOUND_VOLUME_RULES: Rules = {
  "volume node affinity": {
    refusal: OUT_OF_REACH,
    apply: (pod, world) => mountBound(pod, world, { spec: { ...csi(world), ...nodeAffinity(world) } }),
  },
  "volume node affinity, migrated disks": {
    refusal: OUT_OF_REACH,
    apply(pod, world) {
      const [key, values] = [world.pick([ZONE, OLD_ZONE]), world.some(ZONES, 1, 2)];
      const required = { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: "In", values }] }] };
      const labelled = world.chance(0.3);
      mountBound(pod, world, {
        metadata: labelled ? { labels: { [key]: values.join("__") } } : {},
        spec: {
          ...world.pick(Object.values(IN_TREE)).disk(world.name("disk")),
          nodeAffinity: labelled ? undefined : { required },
        },
      });
    },
  },
  "volume zone labels": {
    refusal: /no available volume zone/,
    apply(pod, world) {
      const labels = {
        [world.pick([ZONE, OLD_ZONE])]: world.some(ZONES, 1, 2).join(world.pick(["__", "__", "____"])),
        ...(world.chance(0.3) && { [REGION]: "north" }),
      };
      mountBound(pod, world, { metadata: { labels }, spec: csi(world) });
    },
  },
  "claim, missing": claimState(/persistentvolumeclaim ".*" not found/, () => "missing"),
  "claim, lost": claimState(/non-existent persistentvolume/, (world, namespace) =>
    addClaim(world, namespace, boundTo(someVolume(world)), { status: { phase: "Lost" } }),
  ),
  "claim, volume missing": claimState(/persistentvolume "missing" not found/, (world, namespace) =>
    addClaim(world, namespace, boundTo("missing")),
  ),
  "claim, terminating": claimState(/is being deleted/, (world, namespace) =>
    addClaim(world, namespace, boundTo(someVolume(world)), { terminating: true }),
  ),
  "claim, not bound": claimState(/unbound immediate/, (world, namespace) => {
    const spec = world.pick([
      () => ({}),
      () => ({ storageClassName: "missing" }),
      () => ({ storageClassName: addClass(world, "free.example.com", { volumeBindingMode: "Immediate" }) }),
      () => ({ storageClassName: addClass(world, "free.example.com"), volumeName: someVolume(world) }),
    ])();
    return addClaim(world, namespace, { spec });
  }),
  "ephemeral volume": {
    refusal: /waiting for ephemeral volume controller|was not created for pod/,
    apply(pod, world) {
      const volume = mount(pod, world, { ephemeral: { volumeClaimTemplate: { spec: claimSpec() } } });
      if (world.chance(0.2)) return;
      const metadata = { labels: { [ZONE]: world.pick(ZONES) } };
      const claim = boundTo(addVolume(world, { metadata, spec: { ...csi(world), ...nodeAffinity(world) } }), {
        metadata: { name: `${pod.metadata.name}-${volume}` },
      });
      addClaim(world, pod.metadata.namespace, claim, { owner: world.maybe(0.6, pod) });
    },
  },
  ReadWriteOncePod: {
    refusal: /ReadWriteOncePod/,
    apply(pod, world) {
      const accessModes = [world.pick(["ReadWriteOncePod", "ReadWriteOncePod", "ReadWriteOnce"])];
      const claim = mountBound(
        pod,
        world,
        { spec: { ...csi(world), ...MANY_NODES } },
        { spec: { accessModes } },
      );
      if (world.chance(0.7)) mountClaim(housemate(pod, world), world, claim);
    },
  },
  "attach limit": {
    refusal: AT_LIMIT,
    apply(pod, world) {
      const claims = world.times(1, 2, () =>
        mountBound(pod, world, { spec: { ...csi(world, LIMITED_DRIVER), ...MANY_NODES } }),
      );
      if (world.chance(0.5)) mountClaim(housemate(pod, world), world, claims[0]!);
    },
  },
  "attach limit, volume still attached": {
    refusal: AT_LIMIT,
    apply(pod, world) {
      const volume = addVolume(world, { spec: csi(world, LIMITED_DRIVER) });
      mountClaim(pod, world, addClaim(world, pod.metadata.namespace, boundTo(volume)));
      attach(world, volume, world.pick(world.nodes));
    },
  },
  "attach limit, migrated disks": {
    refusal: AT_LIMIT,
    apply(pod, world) {
      const spec = world.pick(Object.values(IN_TREE)).disk(world.name("disk"));
      if (world.chance(0.5)) mount(pod, world, spec);
      else mountBound(pod, world, { spec });
    },
  },
  "attach limit, unbound claims": {
    refusal: AT_LIMIT,
    apply(pod, world) {
      const provisioner = world.chance(0.5)
        ? LIMITED_DRIVER
        : `kubernetes.io/${world.pick(Object.keys(IN_TREE))}`;
      const spec = { storageClassName: addClass(world, provisioner) };
      mountClaim(pod, world, addClaim(world, pod.metadata.namespace, { spec }));
    },
  },
  "inline disk, EBS": inlineDisk((_, id, readOnly) => ({
    awsElasticBlockStore: { volumeID: `vol-${id}`, readOnly },
  })),
  "inline disk, GCE": inlineDisk((_, pdName, readOnly) => ({ gcePersistentDisk: { pdName, readOnly } })),
  "inline disk, iSCSI": inlineDisk((world, id, readOnly) => ({
    iscsi: {
      targetPortal: "127.0.0.1",
      iqn: `iqn.2001-04.com.example:${id}`,
      lun: world.int(0, 1),
      readOnly,
    },
  })),
  "inline disk, RBD": inlineDisk((world, image, readOnly) => ({
    rbd: { monitors: world.some(["m1", "m2", "m3"], 1, 2), pool: world.maybe(0.2, "other"), image, readOnly },
  })),
};
