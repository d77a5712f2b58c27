import { readFile } from "node:fs/promises";
import { Argument, Command, Option } from "commander";
import { stopSignal } from "../../service/stop-signal.ts";
import { listenOption } from "../input/listen-option.ts";
import { type TlsOptions, tlsFilesIn, warnIfInTheClear, withTlsOptions } from "../input/tls-options.ts";

/** Each is loaded only when it is run, and the AWS SDK with it. */
const KINDS = {
  flexlm: async () => (await import("../../providers/kinds/flexlm.ts")).flexlm,
  rlm: async () => (await import("../../providers/kinds/rlm.ts")).rlm,
  "ec2-spot": async () => (await import("../../providers/kinds/ec2-spot.ts")).ec2Spot,
  command: async () => (await import("../../providers/kinds/command.ts")).command,
};

interface Options extends TlsOptions {
  readonly config: string;
  readonly listen: { host: string; port: number };
  readonly dataDir: string;
  readonly databaseUrl?: string;
}

export function providerCommand(): Command {
  const command = new Command("provider")
    .description("lease licences, spot instances or a site's own resources to schedulers")
    .addArgument(new Argument("<kind>", "where the resources come from").choices(Object.keys(KINDS)))
    .requiredOption("--config <file>", "the provider's features and clients, in YAML")
    .addOption(listenOption("the provider's address", "127.0.0.1:8080"))
    .addOption(
      new Option("--data-dir <dir>", "the embedded database's folder").default("berth-provider-data"),
    )
    .addOption(
      new Option(
        "--database-url <url>",
        "the URL of a Postgres server, to use in place of the embedded database",
      )
        .env("BERTH_DATABASE_URL")
        .conflicts("dataDir"),
    )
    .action(provide);
  return withTlsOptions(command);
}

async function provide(name: keyof typeof KINDS, options: Options): Promise<void> {
  const signal = stopSignal();
  const [kind, { pino }, { parseProviderConfig }, { runProvider }] = await Promise.all([
    KINDS[name](),
    import("pino"),
    import("../../providers/config.ts"),
    import("../../providers/service.ts"),
  ]);
  const config = await readFile(options.config)
    .then((bytes) => parseProviderConfig(kind, new TextDecoder().decode(bytes)))
    .catch(({ message }: Error) => Promise.reject(new Error(`config ${options.config}: ${message}`)));
  const { listen, dataDir, databaseUrl } = options;
  const database = databaseUrl === undefined ? { dataDir } : { databaseUrl };
  const [tls, log] = [tlsFilesIn(options), pino()];
  warnIfInTheClear(listen, tls, log);
  await runProvider({ config, listen, tls, database, log }, signal).catch((error: Error) => {
    if (!signal.aborted) throw error;
  });
}
