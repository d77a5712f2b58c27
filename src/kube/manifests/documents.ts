import { z } from "zod";
import { KUBECTL } from "../../yaml/kubectl.ts";
import { readYamlDocuments } from "../../yaml/read.ts";
import { checked, Metadata } from "./schemas.ts";

const Manifest = z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: Metadata });
export type Manifest = z.infer<typeof Manifest>;

/** Every object in YAML or JSON text, those in lists included. */
export function manifestsIn(text: string): Manifest[] {
  return readYamlDocuments(text, KUBECTL).flatMap((value) => (value === undefined ? [] : unpack(value)));
}

export function unpack(value: unknown): Manifest[] {
  const manifest = checked(Manifest, value, "it is not a Kubernetes manifest");
  return Array.isArray(manifest.items) ? manifest.items.flatMap(unpack) : [manifest];
}

export function nameOf({ kind, metadata }: Manifest): string {
  return metadata.name ?? metadata.generateName ?? kind;
}

/** How a message names it. */
export function subjectOf(manifest: Manifest): string {
  return `${manifest.kind} ${nameOf(manifest)}`;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
