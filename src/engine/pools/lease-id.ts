// A lease's id says whose it is, so that Berth needs no database to tell its own from others' in a provider's list.

/**
 * @param podUid of a member of the gang. It is unique across clusters
 * @param serial tells attempts apart, across restarts too
 */
export function leaseId(podUid: string, serial: string, installation: string | undefined): string {
  return [podUid, serial, ...(installation ? [installation] : [])].join("-");
}

export function isSignedBy(id: string, installation: string | undefined): boolean {
  return installation !== undefined && id.endsWith(`-${installation}`);
}

/** The UID of the pod that an unsigned id was made from, such as those of 0.1.0. */
export function podOfUnsigned(id: string): string {
  return id.split("-").slice(0, -2).join("-");
}
