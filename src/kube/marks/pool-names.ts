/** Of a pool, or of a type, which has to do as the end of the resource name `berth.dev/<type>`. */
export const POOL_NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

/** Short enough for the annotation `berth.dev/require-<attribute>`. */
export const ATTRIBUTE_NAME = /^[A-Za-z0-9]([\w.-]{0,53}[A-Za-z0-9])?$/;

/** A lease's count is stored in 32 bits. */
export const MOST_UNITS = 1_000_000_000;

/** Each level of a device in Fluence's `resources.yaml` is a pool. This attribute of it names the device. */
export const DEVICE = "fluence-backend";
/** The level whose pool is named as the device is. */
export const NAMESAKE_TYPE = "qpu";
