import { KubeClient } from "../client/client.ts";

/** Whatever a shadow's account is allowed, and whichever part asks, no write leaves the process. */
export class ReadOnlyClient extends KubeClient {
  override readonly readOnly = true;
  override post = refuse;
  override put = refuse;
  override patch = refuse;
  override delete = refuse;
}

function refuse(path: string): Promise<never> {
  return Promise.reject(new Error(`a shadow does not write to ${path}`));
}
