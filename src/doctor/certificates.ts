import { X509Certificate } from "node:crypto";
import type { V1Secret } from "@kubernetes/client-node";
import { DAY } from "../core/base/duration.ts";
import { plural } from "../core/base/plural.ts";
import { type Finding, failed, ok, skipped } from "./finding.ts";
import { failureOf, lastWarning } from "./pods.ts";
import type { Target } from "./target.ts";

/** The issuer renews a certificate 30 days before its end. */
const OVERDUE_MS = 29 * DAY;

/** Those that the chart's issuer makes. The pods that mount them cannot start before it has. */
export async function checkCertificates({ client, installation }: Target): Promise<Finding> {
  if (!installation) return skipped("the chart did not install this Berth");
  const { name, namespace } = installation;
  const labelSelector = `app.kubernetes.io/instance=${name},berth.dev/issued`;
  const { items: secrets } = await client.get<{ items: V1Secret[] }>(
    `/api/v1/namespaces/${namespace}/secrets?${new URLSearchParams({ labelSelector })}`,
  );
  if (secrets.length === 0) return skipped("the chart issues none");
  const failure = await failureOf(installation, "issuer");
  if (failure) return failure;

  const [fault] = secrets.flatMap((secret) => faultOf(secret) ?? []);
  if (!fault) return ok(`the issuer keeps ${plural(secrets.length, "certificate")} fresh`);
  const [issuer] = await installation.pods("issuer");
  const warning = issuer && (await lastWarning(installation, issuer));
  return failed(
    warning ? `${fault}: ${warning}` : fault,
    `Run "helm upgrade" again, which restores the issuer's objects and its role.`,
  );
}

function faultOf({ metadata, data }: V1Secret): string | undefined {
  const cert = data?.["tls.crt"];
  if (!cert) return `Secret ${metadata?.name} has no certificate`;
  const end = new Date(new X509Certificate(atob(cert)).validTo);
  const overdue = end.getTime() - Date.now() < OVERDUE_MS;
  return overdue
    ? `Secret ${metadata?.name} was not renewed, and is good until ${end.toISOString()}`
    : undefined;
}
