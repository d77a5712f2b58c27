import { Command, Option } from "commander";

export const LOCAL_SERVER = "http://127.0.0.1:8080";
export const DEFAULT_RELEASE = "berth";

const SERVER_HELP = `Berth's API, or helm/RELEASE (default: ${LOCAL_SERVER}, else helm/${DEFAULT_RELEASE})`;

export interface ClientOptions {
  readonly server?: string;
  readonly token?: string;
  readonly kubeconfig?: string;
  readonly namespace?: string;
  readonly json?: boolean;
}

export function serverOption(help = SERVER_HELP): Option {
  return new Option("--server <url>", help).env("BERTH_SERVER");
}

/** A command that asks a running Berth. What a missing `--namespace` means differs, so each that takes one says. */
export function connectedCommand(name: string, namespaceHelp?: string): Command {
  const command = new Command(name);
  if (namespaceHelp) command.option("-n, --namespace <name>", namespaceHelp);
  return command
    .addOption(serverOption())
    .addOption(
      new Option("--token <token>", "the Kubernetes bearer token to send to Berth").env("BERTH_TOKEN"),
    )
    .option("--kubeconfig <file>", "the cluster to look in, and the user to be (default: kubectl's)");
}

/** One that can print its answer for programs. */
export function clientCommand(name: string, namespaceHelp?: string): Command {
  return connectedCommand(name, namespaceHelp).option("--json", "print the API's reply, as JSON");
}

export const DEFAULT_NAMESPACE = "(default: the kubeconfig context's, else default)";

/** The one that was stated, or else kubectl's. */
export async function namespaceOr(
  stated: string | undefined,
  { kubeconfig }: ClientOptions,
): Promise<string> {
  return stated || (await import("../../kube/client/kubeconfig.ts")).contextNamespace(kubeconfig);
}
