import type { V1Volume } from "@kubernetes/client-node";
import type { Attachment, Lock } from "../../core/model/specs.ts";
import type { Wire } from "../objects/wire.ts";

/** The ways to name a cloud disk without CSI, which are the same in a pod and in a PersistentVolume. */
type Disk = Pick<V1Volume, "awsElasticBlockStore" | "gcePersistentDisk" | "azureDisk" | "portworxVolume"> & {
  cinder?: { volumeID: string };
};

interface Migration {
  readonly provisioner: string;
  readonly driver: string;
  /** The node label that the driver reads in place of Kubernetes' own zone labels. */
  readonly zoneKey?: string;
  idOf(disk: Disk): string | undefined;
}

/** Built-in volume plugins whose disks are now attached by a CSI driver, and count against its limit. */
const MIGRATIONS: readonly Migration[] = [
  {
    provisioner: "kubernetes.io/aws-ebs",
    driver: "ebs.csi.aws.com",
    zoneKey: "topology.ebs.csi.aws.com/zone",
    // Either `vol-1` or `aws://zone/vol-1`.
    idOf: (disk) => disk.awsElasticBlockStore?.volumeID.split("/").at(-1),
  },
  {
    provisioner: "kubernetes.io/gce-pd",
    driver: "pd.csi.storage.gke.io",
    zoneKey: "topology.gke.io/zone",
    idOf: (disk) => disk.gcePersistentDisk?.pdName,
  },
  {
    provisioner: "kubernetes.io/cinder",
    driver: "cinder.csi.openstack.org",
    zoneKey: "topology.cinder.csi.openstack.org/zone",
    idOf: (disk) => disk.cinder?.volumeID,
  },
  {
    provisioner: "kubernetes.io/azure-disk",
    driver: "disk.csi.azure.com",
    idOf: (disk) => disk.azureDisk?.diskURI,
  },
  {
    provisioner: "kubernetes.io/portworx-volume",
    driver: "pxd.portworx.com",
    idOf: (disk) => disk.portworxVolume?.volumeID,
  },
];

export function migrationOf(disk: Disk): Migration | undefined {
  return MIGRATIONS.find(({ idOf }) => idOf(disk) !== undefined);
}

export function migratedAttachment(disk: Disk): Attachment | undefined {
  const migration = migrationOf(disk);
  const id = migration?.idOf(disk);
  return migration && id !== undefined ? { driver: migration.driver, id } : undefined;
}

export function driverFor(provisioner: string): string {
  return MIGRATIONS.find((migration) => migration.provisioner === provisioner)?.driver ?? provisioner;
}

/** Pods on one node share such a disk only if all of them just read it, and an EBS disk not even then. */
export function diskLocks(volume: Wire<V1Volume>): Lock[] {
  const { awsElasticBlockStore: ebs, gcePersistentDisk: gce, iscsi, rbd } = volume;
  if (ebs) return [{ name: `ebs/${ebs.volumeID}` }];
  if (gce) return [{ name: `gce/${gce.pdName}`, shared: gce.readOnly }];
  if (iscsi) return [{ name: `iscsi/${iscsi.iqn}`, shared: iscsi.readOnly }];
  if (!rbd) return [];
  // One monitor in common means the same Ceph cluster.
  return rbd.monitors.map((part) => ({ name: `rbd/${rbd.pool}/${rbd.image}`, part, shared: rbd.readOnly }));
}
