import { randomUUID } from "node:crypto";
import { Problem } from "../../http/problem.ts";
import { describeFaults } from "../../http/schema-faults.ts";
import { NOTHING_KNOWN } from "../../kube/cache/catalog.ts";
import { translateShape } from "../../kube/pods/shape.ts";
import { Shapes } from "../../kube/shapes/schema.ts";
import type { Submission } from "../dispatch/life.ts";
import { MOST } from "../limits.ts";
import type { Terms, TokenRecord } from "../records.ts";
import { type JobBody, OBJECT_NAME } from "../requests.ts";
import { hashOf } from "../secrets.ts";
import type { ReadGang } from "./sources.ts";

/** @param token nothing for the admin */
export function submissionOf(
  body: JobBody,
  token: TokenRecord | undefined,
  readGang: ReadGang,
  key?: string,
): Submission {
  const { manifest, claims, payload, attributes = {}, selection } = body;
  const namespace = namespaceOf(body, token);
  const gang = manifest && readGang(manifest, claims);
  const shapes = body.shapes ?? (gang && checked(gang.shapes));
  const terms: Terms = {
    attributes,
    shapes: shapes?.map((shape) => translateShape(shape, namespace, NOTHING_KNOWN)) ?? [],
    timeLimitMs: body.timeLimit ?? gang?.timeLimitMs,
    selection,
  };
  if (Buffer.byteLength(JSON.stringify(terms)) > MOST.termsBytes)
    throw new Problem(413, `attributes, shapes and selection may take ${MOST.termsBytes} bytes between them`);

  const id = randomUUID();
  return {
    id,
    namespace,
    name: nameOf(body, id),
    kind: manifest ? `${manifest.apiVersion}/${manifest.kind}` : "payload",
    submitter: token?.name ?? null,
    key: key === undefined ? null : `${token?.name ?? ""}/${key}`,
    digest: key === undefined ? null : hashOf(JSON.stringify(body)),
    terms,
    cargo: { manifest, claims, payload, shapes },
  };
}

function nameOf({ name: asked, manifest }: JobBody, id: string): string {
  const name =
    asked ?? manifest?.metadata.name ?? (manifest?.metadata.generateName ?? "job-") + id.slice(0, 8);
  if (manifest && !OBJECT_NAME.test(name))
    throw new Problem(
      400,
      `"${name}" is no name for a Kubernetes object: use lower-case letters, digits, - and .`,
    );
  return name;
}

function namespaceOf({ namespace: asked, manifest }: JobBody, token: TokenRecord | undefined): string {
  const written = manifest?.metadata.namespace;
  if (asked && written && asked !== written)
    throw new Problem(400, `the namespace is "${asked}", but the manifest's is "${written}"`);
  const only = token?.namespaces.length === 1 ? token.namespaces[0] : undefined;
  const namespace = asked ?? written ?? only ?? "default";
  if (token && !token.namespaces.includes(namespace))
    throw new Problem(
      403,
      `this token may submit to ${token.namespaces.join(", ")}, and not to ${namespace}`,
    );
  return namespace;
}

function checked(shapes: unknown): JobBody["shapes"] {
  const { data, error } = Shapes.safeParse(shapes);
  if (error)
    throw new Problem(
      400,
      `the manifest's pods make no valid shape: ${describeFaults(error.issues.slice(0, 1))}`,
    );
  return data;
}
