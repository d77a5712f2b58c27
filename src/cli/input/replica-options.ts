import { InvalidArgumentError, Option } from "commander";
import { parseOrigin } from "../../http/advertise.ts";
import { type TlsOptions, tlsFilesIn } from "./tls-options.ts";

export function advertiseOption(): Option {
  return new Option("--advertise <url>", "where other replicas reach the API (default: from --listen)")
    .env("BERTH_ADVERTISE_URL")
    .argParser(originArgument);
}

/** The certificate's files, which must agree with the scheme that is advertised. */
export function replicaTlsIn(advertise: string | undefined, options: TlsOptions) {
  const tls = tlsFilesIn(options);
  const scheme = tls ? "https://" : "http://";
  if (advertise?.startsWith(scheme) === false)
    throw new Error(
      `--advertise must begin with ${scheme}, since the API is served ${tls ? "with" : "without"} TLS`,
    );
  return tls;
}

function originArgument(text: string): string {
  const origin = parseOrigin(text);
  if (!origin) throw new InvalidArgumentError("Write it as http://HOST:PORT or https://HOST:PORT.");
  return origin;
}
