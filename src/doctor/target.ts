import type { z } from "zod";
import type { NodeSpec } from "../core/model/specs.ts";
import type { Installation } from "../installation/installation.ts";
import type { KubeClient } from "../kube/client/client.ts";
import type { SiteKind } from "../kube/kinds/site.ts";
import type { ProviderClientOptions } from "../providers/client.ts";

/** The parts of Berth's config that decide what it needs. */
export interface Setup {
  readonly schedulerNames: readonly [string, ...string[]];
  readonly workloadKinds: readonly SiteKind[];
  readonly nodeSelector: Readonly<Record<string, string>>;
  readonly provisioningRequests: boolean;
  /** What is doubtful in the config, given the nodes and the extended names of DeviceClasses. */
  warnings(nodes: readonly NodeSpec[], extended: Readonly<Record<string, string>>): string[];
  /** By the pool's name. */
  readonly providers: ReadonlyMap<string, ProviderClientOptions>;
  readonly webhook?: {
    readonly name: string;
    /** Where Berth keeps a certificate of its own making. */
    readonly secret?: { readonly namespace: string; readonly name: string };
  };
}

/** The Berth that is being checked. */
export interface Target {
  /** With the credentials of whoever asks. */
  readonly client: KubeClient;
  /** Nothing for a Berth that the chart did not install. */
  readonly installation: Installation | undefined;
  /** As `--server` takes it. Nothing if no Berth was found. */
  readonly server: string | undefined;
  readonly setup: Setup;
  /** Reads a path of its API. */
  ask<T>(path: string, schema: z.ZodType<T>): Promise<T>;
}
