// What a node has in Slurm, as the labels that a shape's nodeSelector can name.

/** Followed by the name, with the value `true`. */
export const PARTITION_LABEL = "slurm.berth.dev/partition.";
export const FEATURE_LABEL = "slurm.berth.dev/feature.";
export const GPU_TYPE_LABEL = "slurm.berth.dev/gpu-type";
