import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { z } from "zod";
import { formatDuration, MINUTE, SECOND } from "../../core/base/duration.ts";
import type { Credentials } from "./connection.ts";

/** Long enough for a plugin that sends its user to a browser. */
const TIMEOUT_MS = 2 * MINUTE;
const EXPIRY_MARGIN_MS = 10 * SECOND;

export const ExecPlugin = z.object({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.array(z.object({ name: z.string(), value: z.string() })).default([]),
  apiVersion: z.string().default("client.authentication.k8s.io/v1"),
  installHint: z.string().optional(),
  provideClusterInfo: z.boolean().optional(),
});

const ExecCredential = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

/** Asks a credential plugin, such as `aws eks get-token`. Its standard error is ours, as under kubectl. */
export async function runExecPlugin(
  plugin: z.infer<typeof ExecPlugin>,
  cluster: object,
  signal?: AbortSignal,
): Promise<Credentials> {
  const spec = { interactive: false, ...(plugin.provideClusterInfo && { cluster }) };
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  const child = spawn(plugin.command, plugin.args, {
    env: {
      ...process.env,
      ...Object.fromEntries(plugin.env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec }),
    },
    stdio: ["ignore", "pipe", "inherit"],
    signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
  });
  const [output, [code, killedBy]] = await Promise.all([text(child.stdout), once(child, "close")]).catch(
    (error: NodeJS.ErrnoException) => {
      if (deadline.aborted) throw new Error(`${plugin.command} took over ${formatDuration(TIMEOUT_MS)}`);
      throw new Error(`cannot run ${plugin.command} (${error.code}). ${plugin.installHint ?? ""}`.trim());
    },
  );
  if (code !== 0) throw new Error(`${plugin.command} exited with ${code ?? killedBy}`);

  const status = parseStatus(plugin.command, output);
  return {
    ...(status.token && { token: status.token }),
    ...(status.clientCertificateData && { cert: status.clientCertificateData }),
    ...(status.clientKeyData && { key: status.clientKeyData }),
    refreshAt: status.expirationTimestamp ? refreshTime(Date.parse(status.expirationTimestamp)) : undefined,
  };
}

function parseStatus(command: string, output: string): z.infer<typeof ExecCredential>["status"] {
  try {
    return ExecCredential.parse(JSON.parse(output)).status;
  } catch {
    throw new Error(`${command} did not print an ExecCredential with a token or a client certificate`);
  }
}

/** A little early, but never at once: a plugin may hand out its cached token up to the last second. */
function refreshTime(expiresAt: number): number {
  return Math.max(expiresAt - EXPIRY_MARGIN_MS, Date.now() + SECOND);
}
