import { z } from "zod";
import { DAY, SECOND } from "../core/base/duration.ts";
import { ADDRESS_RULE, parseAddress } from "./address.ts";
import { Duration, Name } from "./values.ts";

const ObjectName = z
  .string()
  .regex(/^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/, "must be the name of a Kubernetes object");

const BaseUrl = z
  .url({ protocol: /^https$/, error: "must be an https:// URL" })
  .regex(/^[^?#@]+$/, "must have no user, query or fragment")
  .transform((url) => url.replace(/\/+$/, ""));

const QUANTITY_RULE = "must be a quantity such as 250m or 256Mi";
const Quantity = z.coerce.string().regex(/^\d+(\.\d+)?(m|[kMG]|[KMG]i)?$/, QUANTITY_RULE);

export const Webhook = z
  .strictObject({
    listen: z
      .string(ADDRESS_RULE)
      .transform(parseAddress)
      .pipe(z.object({ host: z.string(), port: z.int() }, ADDRESS_RULE))
      .prefault(":8443")
      .describe("The webhook listens at this address, where probes report too."),
    url: BaseUrl.optional().describe(
      "The `https://` URL by which the API server reaches a Berth outside the cluster. Give exactly one of `url` and `service`.",
    ),
    service: z
      .strictObject({
        namespace: ObjectName.describe("The Service's namespace."),
        name: ObjectName.describe("The Service's name."),
        port: z.int().min(1).max(65535).default(443).describe("The Service's port."),
      })
      .optional()
      .describe("The Service by which the API server reaches Berth."),
    reportUrl: BaseUrl.optional().describe(
      "Probes report to this URL, if pods cannot use the address of `service` or `url`.",
    ),
    image: z
      .string("must name Berth's own image, which the probe runs in")
      .min(1)
      .describe(
        "The image that the probe runs in. It needs `berth` on its `PATH`, a static `/bin/busybox`, and a numeric user other than root.",
      ),
    probeResources: z
      .strictObject({
        cpu: Quantity.default("250m").describe("The container's cores."),
        memory: Quantity.default("256Mi").describe("The container's memory."),
      })
      .prefault({})
      .describe("The resources of each container that the webhook adds."),
    name: ObjectName.default("berth").describe(
      "The name of the MutatingWebhookConfiguration. Two Berths in one cluster need two names.",
    ),
    failurePolicy: z
      .enum(["Fail", "Ignore"])
      .default("Fail")
      .describe(
        "While Berth is down, `Fail` refuses the pods that need the webhook, and their Jobs try again. `Ignore` admits them, and a shared gang's pods then wait as `NotAdmitted`.",
      ),
    autostartNamespaces: z
      .array(z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, "must be the name of a namespace"))
      .default([])
      .describe("Workloads that are created in these namespaces wait in line without pods."),
    secret: z
      .strictObject({
        namespace: ObjectName.optional().describe(
          "The default is the Service's namespace, or else `kube-system`.",
        ),
        name: ObjectName.optional().describe(
          "The default is the webhook's `name`, followed by `-webhook-tls`.",
        ),
      })
      .prefault({})
      .describe("The Secret in which Berth keeps the webhook's keys."),
    certLifetime: Duration.pipe(
      z
        .number()
        .min(3 * SECOND, "must be at least 3s")
        .max(365 * DAY, "must be at most 365d"),
    )
      .default(90 * DAY)
      .describe("Each certificate that Berth makes lasts this long. The most is `365d`."),
    certFile: Name.optional().describe(
      "A certificate of your own, in PEM. Give all or none of `certFile`, `keyFile` and `caFile`.",
    ),
    keyFile: Name.optional().describe("That certificate's private key."),
    caFile: Name.optional().describe("The authority that signed that certificate."),
  })
  .refine(({ url, service }) => !url !== !service, "must have exactly one of url and service")
  .refine(
    ({ certFile, keyFile, caFile }) => [keyFile, caFile].every((file) => !file === !certFile),
    "must have all or none of certFile, keyFile and caFile",
  );

export type WebhookConfig = z.infer<typeof Webhook>;
