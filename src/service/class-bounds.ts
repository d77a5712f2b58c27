import { once } from "node:events";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import type { Config } from "../config/config.ts";
import { boundsAClass, withExtendedNames } from "../config/limits.ts";
import type { KubeClient } from "../kube/client/client.ts";
import { watch } from "../kube/client/watch.ts";
import type { KubeDeviceClass } from "../kube/devices/api.ts";
import { DEVICE_CLASSES, type DeviceClass, extendedNames, lookupOfClasses } from "../kube/devices/classes.ts";

/**
 * The config with its bounds on DeviceClasses under the names that the engine counts them by. A class can gain or lose
 * an extended name, as when its driver is upgraded, and a limit must not lapse with that. So `onOutdated` is called then.
 */
export async function resolveClasses(
  config: Config,
  { client, log }: { readonly client: KubeClient; readonly log: Logger },
  onOutdated: () => void,
  signal: AbortSignal,
): Promise<Config> {
  if (!boundsAClass(config) || signal.aborted) return config;
  const classes = new Map<string, DeviceClass>();
  const resolve = (): Config =>
    withExtendedNames(config, extendedNames(lookupOfClasses([...classes.values()])));
  let resolved: Config | undefined;
  const follow = (uid: string, object?: KubeDeviceClass): void => {
    if (object) classes.set(uid, DEVICE_CLASSES.keep(object));
    else classes.delete(uid);
    if (resolved && !isDeepStrictEqual(resolved, resolve())) onOutdated();
  };
  const { path, optional, dispensable } = DEVICE_CLASSES;
  const watcher = { put: (object: KubeDeviceClass) => follow(object.metadata.uid, object), remove: follow };
  const watched = watch(client, path, watcher, { log, optional, dispensable });
  await Promise.race([watched.ready, once(signal, "abort").then(() => watched.stop())]);
  resolved = resolve();
  return resolved;
}
