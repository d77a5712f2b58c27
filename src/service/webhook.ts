import type { Logger } from "pino";
import { createPodListener } from "../api/pod-listener.ts";
import type { ReportSources } from "../api/reports.ts";
import type { Config } from "../config/config.ts";
import type { WebhookConfig } from "../config/webhook.ts";
import type { KubeClient } from "../kube/client/client.ts";
import { Kinds } from "../kube/kinds/table.ts";
import { DEVICE } from "../kube/marks/pool-names.ts";
import { givenCertificates, type Identity, ownCertificates } from "../kube/webhook/certificates.ts";
import { register, urlOf } from "../kube/webhook/registration.ts";
import { keepUp } from "../kube/webhook/upkeep.ts";

export interface RunningWebhook {
  /** It has a certificate, and the API server has been told of it. */
  readonly ready: boolean;
  run(signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

interface Parts extends ReportSources {
  readonly client: KubeClient;
  readonly log: Logger;
}

/** Wires the webhook together. Resolves once it listens, which is before it has a certificate. */
export async function openWebhook(
  webhook: WebhookConfig,
  config: { readonly current: Config },
  { client, log, ...sources }: Parts,
): Promise<RunningWebhook> {
  const { name, url, service, image, failurePolicy, certFile, keyFile, caFile, secret } = webhook;
  const { schedulerNames, workloadKinds } = config.current;
  const autostart = { schedulerNames, kinds: new Kinds(workloadKinds) };
  const route = service ? { service } : { url: url! };
  const reportUrl = webhook.reportUrl ?? urlOf(route);
  const certificates =
    certFile && keyFile && caFile
      ? givenCertificates({ certFile, keyFile, caFile })
      : ownCertificates(
          client,
          {
            namespace: secret.namespace ?? service?.namespace ?? "kube-system",
            name: secret.name ?? `${name}-webhook-tls`,
          },
          { hosts: [...new Set([urlOf(route), reportUrl].map(hostOf))], lifetimeMs: webhook.certLifetime },
        );

  let ca = "";
  let ready = false;
  const injection = () => ({
    image,
    sidecarResources: webhook.probeResources,
    attributes: attributeNames(config.current.pools),
    reports: { url: reportUrl, ca },
  });
  const app = createPodListener({ ...sources, injection, autostart, log });
  // A copy, since Fastify writes to it, and the config would then differ from its file.
  await app.listen({ ...webhook.listen }).catch((cause: Error) => {
    throw new Error(`cannot serve the webhook (${cause.message}); set another webhook.listen`, { cause });
  });

  const upkeep = {
    certificates,
    log,
    present(identity: Identity) {
      app.server.setSecureContext({ cert: identity.cert, key: identity.key });
      ca = identity.ca;
    },
    async register(bundle: string) {
      await register(
        client,
        { name, route, failurePolicy, autostartNamespaces: webhook.autostartNamespaces, ...autostart },
        bundle,
      );
      ready = true;
    },
  };
  return {
    get ready() {
      return ready;
    },
    run: (signal) => keepUp(upkeep, signal),
    close: () => app.close(),
  };
}

function attributeNames(pools: Config["pools"]): string[] {
  const all = pools.flatMap(({ attributes, provider }) => [
    ...Object.keys(attributes),
    ...(provider?.attributes ?? []),
  ]);
  return [...new Set(all)].filter((name) => name !== DEVICE).sort();
}

/** As a certificate names it: an IPv6 address without its brackets. */
function hostOf(url: string): string {
  return new URL(url).hostname.replace(/^\[|\]$/g, "");
}
