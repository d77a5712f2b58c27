import { once } from "node:events";
import { Command, InvalidArgumentError } from "commander";
import { stopSignal } from "../../service/stop-signal.ts";
import { printable } from "../format/terminal.ts";
import { type ClientOptions, DEFAULT_RELEASE, serverOption } from "../input/client-options.ts";
import { locateBerth } from "./api-client.ts";

interface Options extends Pick<ClientOptions, "server" | "kubeconfig"> {
  readonly port: number;
  readonly hub?: true;
}

export function dashboardCommand(): Command {
  return new Command("dashboard")
    .description("open a port on this machine that leads to the dashboard of the chart's release")
    .option("--port <port>", "the port to open, or 0 for any free one", portArgument, 8081)
    .option("--hub", "open the hub's dashboard, in place of the scheduler's")
    .addOption(serverOption(`the release, as helm/RELEASE (default: helm/${DEFAULT_RELEASE})`))
    .option("--kubeconfig <file>", "the cluster to look in (default: kubectl's)")
    .action(openDashboard);
}

async function openDashboard({ server, kubeconfig, port, hub }: Options): Promise<void> {
  const found = await locateBerth({ server: server || `helm/${DEFAULT_RELEASE}`, kubeconfig });
  if (found instanceof URL) return console.log(`The dashboard is at ${found}`);
  const signal = stopSignal();
  const { openRelay } = await import("../../installation/relay.ts");
  const complain = ({ message }: Error) => console.error(`berth: ${printable(message)}`);
  try {
    const url = await openRelay(found, { component: hub ? "hub" : "scheduler", port }, complain, signal);
    console.log(`The dashboard is at ${url}/ until you press Ctrl-C.`);
    await once(signal, "abort");
  } finally {
    await found.close();
  }
}

function portArgument(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError("Write it as a number up to 65535.");
}
