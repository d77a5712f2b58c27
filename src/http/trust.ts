import { readFile } from "node:fs/promises";
import { Agent, buildConnector } from "undici";

/**
 * Trusts only the authorities in a file, or with none those that Node does. The file is read for each new
 * connection, since the kubelet replaces it in place.
 */
export function agentTrusting(caFile: string | undefined, options: Agent.Options = {}): Agent {
  if (caFile === undefined) return new Agent(options);
  const connect: buildConnector.connector = (target, done) =>
    void readFile(caFile)
      .then((ca) => buildConnector({ ca })(target, done))
      .catch((error: Error) => done(error, null));
  return new Agent({ ...options, connect });
}
