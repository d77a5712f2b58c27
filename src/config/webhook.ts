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
      .prefault(":8443"),
    url: BaseUrl.optional(),
    service: z
      .strictObject({ namespace: ObjectName, name: ObjectName, port: z.int().min(1).max(65535).default(443) })
      .optional(),
    reportUrl: BaseUrl.optional(),
    image: z.string("must name Berth's own image, which the probe runs in").min(1),
    probeResources: z
      .strictObject({ cpu: Quantity.default("250m"), memory: Quantity.default("256Mi") })
      .prefault({}),
    name: ObjectName.default("berth"),
    failurePolicy: z.enum(["Fail", "Ignore"]).default("Fail"),
    autostartNamespaces: z
      .array(z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, "must be the name of a namespace"))
      .default([]),
    secret: z.strictObject({ namespace: ObjectName.optional(), name: ObjectName.optional() }).prefault({}),
    certLifetime: Duration.pipe(
      z
        .number()
        .min(3 * SECOND, "must be at least 3s")
        .max(365 * DAY, "must be at most 365d"),
    ).default(90 * DAY),
    certFile: Name.optional(),
    keyFile: Name.optional(),
    caFile: Name.optional(),
  })
  .refine(({ url, service }) => !url !== !service, "must have exactly one of url and service")
  .refine(
    ({ certFile, keyFile, caFile }) => [keyFile, caFile].every((file) => !file === !certFile),
    "must have all or none of certFile, keyFile and caFile",
  );

export type WebhookConfig = z.infer<typeof Webhook>;
