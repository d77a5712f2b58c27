import { HOST, nodeRequirement, ZONE, ZONES } from "./nodes.ts";
import type { PodDraft, Sequel, World } from "./world.ts";

// The storage objects of a world. No controller runs, so each stays as it is written here.

export const STORAGE = "/apis/storage.k8s.io/v1";
export const LIMITED_DRIVER = "limited.example.com";

type Volume = NonNullable<PodDraft["spec"]["volumes"]>[number];

/** The fields of a claim or a volume, beyond those that every one needs. */
export interface Fields {
  metadata?: { name?: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  spec?: object;
}

/** Built-in plugins, by their provisioner's name after `kubernetes.io/`. */
export const IN_TREE = {
  "aws-ebs": {
    driver: "ebs.csi.aws.com",
    disk: (id: string) => ({ awsElasticBlockStore: { volumeID: `vol-${id}` } }),
  },
  "gce-pd": {
    driver: "pd.csi.storage.gke.io",
    disk: (pdName: string) => ({ gcePersistentDisk: { pdName } }),
  },
  cinder: { driver: "cinder.csi.openstack.org", disk: (volumeID: string) => ({ cinder: { volumeID } }) },
  "azure-disk": {
    driver: "disk.csi.azure.com",
    disk: (diskName: string) => ({
      azureDisk: { diskName, kind: "Managed", diskURI: `/subscriptions/${diskName}` },
    }),
  },
  "portworx-volume": {
    driver: "pxd.portworx.com",
    disk: (volumeID: string) => ({ portworxVolume: { volumeID } }),
  },
};

export const csi = (world: World, driver = "free.example.com") => ({
  csi: { driver, volumeHandle: world.name("handle") },
});

export function nodeAffinity(world: World): object {
  const terms = world.times(1, 2, () => ({
    matchExpressions: [
      world.chance(0.5)
        ? { key: HOST, operator: "In", values: world.some(world.nodes, 1, 3) }
        : nodeRequirement(world),
    ],
  }));
  return { nodeAffinity: { required: { nodeSelectorTerms: terms } } };
}

export function mount({ spec }: PodDraft, world: World, source: Omit<Volume, "name">): string {
  const name = world.name("mount");
  spec.volumes = [...(spec.volumes ?? []), { name, ...source }];
  return name;
}

export function mountClaim(pod: PodDraft, world: World, claimName: string): void {
  mount(pod, world, { persistentVolumeClaim: { claimName } });
}

export function addClass(world: World, provisioner: string, fields?: object): string {
  const name = world.name("class");
  const volumeBindingMode = "WaitForFirstConsumer";
  world.add(`${STORAGE}/storageclasses`, { metadata: { name }, provisioner, volumeBindingMode, ...fields });
  return name;
}

export function zonalTopologies(world: World): object {
  const terms = world
    .some(ZONES, 1, 2)
    .map((zone) => ({ matchLabelExpressions: [{ key: ZONE, values: [zone] }] }));
  return { allowedTopologies: terms };
}

export function addVolume(world: World, { metadata, spec }: Fields, sequel?: Sequel): string {
  const name = world.name("volume");
  const manifest = {
    metadata: { ...metadata, name },
    spec: { capacity: { storage: "8Gi" }, accessModes: ["ReadWriteOnce"], ...spec },
  };
  world.add("/api/v1/persistentvolumes", manifest, sequel);
  return name;
}

export const claimSpec = (storage = "1Gi") => ({
  accessModes: ["ReadWriteOnce"],
  resources: { requests: { storage } },
});

export function addClaim(
  world: World,
  namespace: string,
  { metadata, spec }: Fields,
  sequel?: Sequel,
): string {
  const name = metadata?.name ?? world.name("claim");
  const manifest = { metadata: { ...metadata, name }, spec: { ...claimSpec(), ...spec } };
  world.add(`/api/v1/namespaces/${namespace}/persistentvolumeclaims`, manifest, sequel);
  return name;
}

export function boundTo(volumeName: string, { metadata, spec }: Fields = {}): Fields {
  return {
    metadata: { ...metadata, annotations: { "pv.kubernetes.io/bind-completed": "yes" } },
    spec: { ...spec, volumeName },
  };
}

/** Gives the pod a claim that is bound to a new volume, and returns the claim's name. */
export function mountBound(pod: PodDraft, world: World, volume: Fields, claim?: Fields): string {
  const name = addClaim(world, pod.metadata.namespace, boundTo(addVolume(world, volume), claim));
  mountClaim(pod, world, name);
  return name;
}

export function attach(world: World, persistentVolumeName: string, nodeName: string): void {
  world.add(`${STORAGE}/volumeattachments`, {
    metadata: { name: world.name("attachment") },
    spec: { attacher: LIMITED_DRIVER, nodeName, source: { persistentVolumeName } },
  });
}

/** Gives each node the CSINode that its kubelet would write, and some volumes that count against its limits. */
export function addAttachLimits(world: World): void {
  const migrated = Object.keys(IN_TREE).map((plugin) => `kubernetes.io/${plugin}`);
  const annotations = { "storage.alpha.kubernetes.io/migrated-plugins": migrated.join(",") };
  for (const name of world.nodes) {
    const drivers = [LIMITED_DRIVER, ...Object.values(IN_TREE).map(({ driver }) => driver)].map((driver) => ({
      name: driver,
      nodeID: name,
      allocatable: world.maybe(0.8, { count: world.int(0, 3) }),
    }));
    world.add(`${STORAGE}/csinodes`, { metadata: { name, annotations }, spec: { drivers } });
  }
  for (let i = 0; i < 6; i++) {
    mountBound(world.resident(), world, { spec: csi(world, LIMITED_DRIVER) });
    mountBound(world.resident(), world, {
      spec: world.pick(Object.values(IN_TREE)).disk(world.name("disk")),
    });
    attach(world, addVolume(world, { spec: csi(world, LIMITED_DRIVER) }), world.pick(world.nodes));
  }
}
